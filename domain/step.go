package domain

// The limits of a delivery's steps.
const (
	MaxSteps         = 1000
	MaxStepNameBytes = 256
	// MaxStepBytes bounds the result of one, and MaxStepsBytes those of all.
	MaxStepBytes  = 1 << 20
	MaxStepsBytes = 8 << 20
)

// CheckStepName refuses a name that no step may have.
func CheckStepName(name string) error {
	if name == "" || len(name) > MaxStepNameBytes {
		return Invalid("a step's name must be 1 to %d bytes", MaxStepNameBytes)
	}
	return nil
}

// CheckStepResult refuses a result for which a delivery that has so many steps, of so many bytes, has no room. An
// empty one is that of a step that returns nothing.
func CheckStepResult(result []byte, steps, bytes int) error {
	switch {
	case steps >= MaxSteps:
		return Invalid("a delivery may have %d steps: go on in a follow-up run", MaxSteps)
	case len(result) > MaxStepBytes:
		return Invalid("a step's result may be %d MiB, and this one is %d bytes", MaxStepBytes>>20, len(result))
	case bytes+len(result) > MaxStepsBytes:
		return Invalid("the results of a delivery's steps may be %d MiB together", MaxStepsBytes>>20)
	case len(result) > 0 && !IsJSON(result):
		return Invalid("a step's result must be JSON")
	}
	return nil
}
