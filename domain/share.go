package domain

// WithinShare reports whether an account may take more of a resource that all accounts share. It has own of the
// total that is in use, out of limit. It may while it has less than is still free: so one account gets at most half,
// and however many take all that they can, there is room for another. A server with one account may use it all.
func WithinShare[N ~int | ~int64](own, total, limit N, accounts int) bool {
	if accounts <= 1 {
		return total < limit
	}
	return own < limit-total
}

// Share returns the amount at which an account that has own of a resource, of which free is left, would cease to be
// WithinShare.
func Share(own, free int64, accounts int) int64 {
	if accounts <= 1 {
		return own + free
	}
	return (own + free + 1) / 2
}
