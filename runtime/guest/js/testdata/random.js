// Choices that are the same in every run.
let seed = 1
export const below = (n) => (seed = (seed * 48271) % 2147483647) % n
export const pick = (...choices) => choices[below(choices.length)]
export const several = (most, make) => Array.from({ length: below(most) + 1 }, make)
