package main

import (
	"fmt"
	"math"
	"slices"
)

func sorted[T any](all []T, value func(T) float64) []float64 {
	values := make([]float64, len(all))
	for i, item := range all {
		values[i] = value(item)
	}
	slices.Sort(values)
	return values
}

func median[T any](all []T, value func(T) float64) float64 { return sorted(all, value)[len(all)/2] }

// ratio returns a system's rate over the baseline's, or NaN if either was not measured.
func ratio(measured map[string][]measurement, name string) float64 {
	if measured[name] == nil || measured[baseline] == nil {
		return math.NaN()
	}
	return median(measured[name], measurement.rate) / median(measured[baseline], measurement.rate)
}

func (m measurement) microsEach(seconds float64) float64 {
	return seconds * 1e6 / float64(m.accepted())
}

func printTable(systems []system, measured map[string][]measurement) {
	fmt.Println("| System | 2xx/s | Range | Ratio | p50 ms | p99 ms | Not 2xx | Drain s | Own CPU µs | Children's CPU µs |")
	fmt.Println("|---|--:|--:|--:|--:|--:|--:|--:|--:|--:|")
	for _, s := range systems {
		all, others := measured[s.name], 0
		rates := sorted(all, measurement.rate)
		for _, m := range all {
			others += m.Refused + m.Broken
		}
		fmt.Printf("| %s | %.0f | %.0f–%.0f | %.2f | %.2f | %.2f | %d | %.1f | %.0f | %.0f |\n",
			s.name, median(all, measurement.rate), rates[0], rates[len(rates)-1], ratio(measured, s.name),
			median(all, func(m measurement) float64 { return m.P50 / 1000 }),
			median(all, func(m measurement) float64 { return m.P99 / 1000 }),
			others, median(all, func(m measurement) float64 { return m.drain.Seconds() }),
			median(all, func(m measurement) float64 { return m.microsEach(m.cpu.own) }),
			median(all, func(m measurement) float64 { return m.microsEach(m.cpu.children) }))
	}
}

var summarised = []string{"sync-ts", "sync-go", "sync-rust"}

// summary has the handlerJobs' ratios under one load.
type summary struct {
	rows []string
	// logSums has, for each of the summarised systems, the sum of its ratios' logarithms, and counts how many those are.
	logSums, counts [3]float64
}

func (s *summary) add(j job, measured map[string][]measurement) {
	if measured[baseline] == nil || !slices.ContainsFunc(handlerJobs, func(other job) bool { return other.name == j.name }) {
		return
	}
	row := fmt.Sprintf("| %s | %.0f |", j.name, median(measured[baseline], measurement.rate))
	for i, name := range summarised {
		if measured[name] == nil {
			row += " |"
			continue
		}
		row += fmt.Sprintf(" %.2f |", ratio(measured, name))
		s.logSums[i] += math.Log(ratio(measured, name))
		s.counts[i]++
	}
	s.rows = append(s.rows, row)
}

func (s *summary) print(connections int) {
	if len(s.rows) < 2 {
		return
	}
	fmt.Printf("\nRatios on %d connections\n\n| Job | workerd, 2xx/s | TypeScript | Go | Rust |\n|---|--:|--:|--:|--:|\n", connections)
	for _, row := range s.rows {
		fmt.Println(row)
	}
	fmt.Print("| Geometric mean | |")
	for i, sum := range s.logSums {
		if s.counts[i] > 0 {
			fmt.Printf(" %.2f", math.Exp(sum/s.counts[i]))
		}
		fmt.Print(" |")
	}
	fmt.Println()
}
