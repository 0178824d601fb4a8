package domain

// BodiesSearched records that the owner looked for a text in kept bodies. The text is not recorded.
type BodiesSearched struct {
	fact
	// Bodies is how many were read, and Matches how many of them had the text.
	Bodies  int `json:"bodies"`
	Matches int `json:"matches"`
}
