package domain

import "time"

// ClockProbation is how long a jump of the clock must last before anything is destroyed on its word.
const ClockProbation = time.Hour
