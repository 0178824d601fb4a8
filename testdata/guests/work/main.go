// This plain guest computes with many parts of the standard library, and prints a digest of all that it got.
package main

import (
	"compress/flate"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"math"
	"math/big"
	"math/rand/v2"
	"regexp"
	"slices"
)

func fib(n int) int {
	if n < 2 {
		return n
	}
	return fib(n-1) + fib(n-2)
}

func main() {
	digest, random := sha256.New(), rand.New(rand.NewPCG(1, 2))
	numbers, byName := make([]float64, 30_000), map[string]float64{}
	for i := range numbers {
		numbers[i] = math.Sin(random.Float64()) * 1e6
		byName[fmt.Sprint(random.IntN(5000))] += numbers[i]
	}
	slices.Sort(numbers)
	text, _ := json.Marshal([]any{numbers[:5000], byName})
	var decoded any
	err := json.Unmarshal(text, &decoded)
	compressor, _ := flate.NewWriter(digest, flate.DefaultCompression)
	fmt.Fprint(compressor, decoded, err, len(regexp.MustCompile(`1\d*7\.`).FindAll(text, -1)), new(big.Int).MulRange(1, 2000), fib(27))
	compressor.Close()
	fmt.Printf(`"%x"`, digest.Sum(nil))
}
