// This plain guest leaves functions and comes back into them in every way that Go has, and prints a digest.
package main

import (
	"fmt"
	"hash/fnv"
	"runtime"
)

var digest = fnv.New64a()

func note(values ...any) { fmt.Fprintln(digest, values...) }

// tangled has a loop with two ways in, and gives way to other goroutines in its middle.
func tangled(n int) (sum int) {
	if n%2 == 0 {
		goto second
	}
first:
	sum += n
	runtime.Gosched()
second:
	for i := range 3 {
		for j := range i + n%3 {
			if sum = sum*3 + j; sum%5 == 0 {
				runtime.Gosched()
			}
		}
	}
	if n--; n > 0 {
		goto first
	}
	return sum
}

// deep outgrows its stack while it holds pointers into it, and has the collector shrink it again.
func deep(n int, above *[5]int) int {
	own := *above
	if own[n%5] += n; n == 0 {
		runtime.GC()
		return own[0]
	}
	return deep(n-1, &own) + own[n%5] + above[1]
}

type node struct{ next *node }

// recovered panics inside a loop, and is resumed at its deferred calls.
func recovered(kind int, list *node, numbers []int) (result int) {
	defer func() { note(recover(), result) }()
	for i := 0; ; i++ {
		switch result += i; kind {
		case 0:
			list = list.next
		case 1:
			result += numbers[i]
		case 2:
			result /= 3 - i
		default:
			defer note(i)
			result += numbers[i]
		}
	}
}

// moved copies and clears pieces of many lengths that overlap.
func moved(bytes []byte) {
	for i := range bytes {
		bytes[i] = byte(i | 1)
	}
	*(*[17]byte)(bytes[3:]) = *(*[17]byte)(bytes)
	*(*[100]byte)(bytes[20:]) = *(*[100]byte)(bytes[27:])
	*(*[255]byte)(bytes[200:]) = *(*[255]byte)(bytes[190:])
	*(*[45]byte)(bytes[500:]) = [45]byte{}
	note(bytes[:600])
	for length := 0; length < 1100; length += 1 + length/40 {
		for i := range bytes {
			bytes[i] = 1
		}
		clear(bytes[7:][:length])
		digest.Write(bytes)
	}
}

func main() {
	results := make(chan int)
	for n := range 8 {
		go func() { results <- tangled(10 + n) }()
	}
	sum := 0
	for range 8 {
		sum += <-results
	}
	note(sum, deep(3000, &[5]int{1, 2}), deep(10, &[5]int{3}))
	for kind := range 4 {
		recovered(kind, &node{&node{}}, []int{1, 2, 3})
	}
	for i := range func(yield func(int) bool) { _ = yield(1) && yield(2) } {
		runtime.Gosched()
		note(i)
	}
	moved(make([]byte, 1200))
	fmt.Printf(`"%x"`, digest.Sum(nil))
}
