package hookwell

import (
	"bytes"
	"encoding/json"
	"iter"
	"strconv"
)

// JSON is JSON text that is read only as far as it is asked about, which is much quicker than decoding it all.
// It is not validated. What is missing or of another type gives nil or the zero value, never a panic.
type JSON []byte

// Get follows a path of member names. Of members with the same name, it takes the first.
func (j JSON) Get(path ...string) JSON {
	at := skipSpace(j, 0)
	for _, name := range path {
		at = findMember(j, at, name)
	}
	return valueAt(j, at)
}

// Index returns an element of an array.
func (j JSON) Index(n int) JSON {
	for i, element := range j.Elements() {
		if i == n {
			return element
		}
	}
	return nil
}

// Elements ranges over an array.
func (j JSON) Elements() iter.Seq2[int, JSON] {
	return func(yield func(int, JSON) bool) {
		for i, at := 0, pass(j, 0, '['); ; i++ {
			element := valueAt(j, at)
			if element == nil || !yield(i, element) {
				return
			}
			at = pass(j, at+len(element), ',')
		}
	}
}

// Members ranges over an object.
func (j JSON) Members() iter.Seq2[string, JSON] {
	return func(yield func(string, JSON) bool) {
		for at := pass(j, 0, '{'); ; {
			name := valueAt(j, at)
			at = pass(j, at+len(name), ':')
			value := valueAt(j, at)
			if value == nil || !yield(name.String(), value) {
				return
			}
			at = pass(j, at+len(value), ',')
		}
	}
}

// Exists reports whether there is a value, even null.
func (j JSON) Exists() bool { return len(j) > 0 }

// String returns the content of a string, "" for null, and the text of anything else: so a number keeps every digit.
func (j JSON) String() (text string) {
	j = j.trimmed()
	switch {
	case string(j) == "null":
		return ""
	case len(j) < 2 || j[0] != '"':
		return string(j)
	case bytes.IndexByte(j, '\\') < 0:
		return string(j[1 : len(j)-1])
	}
	_ = j.Decode(&text)
	return text
}

// Int returns a whole number that fits.
func (j JSON) Int() int64 {
	n, err := strconv.ParseInt(string(j.trimmed()), 10, 64)
	if err != nil {
		return 0
	}
	return n
}

// Float returns a number.
func (j JSON) Float() float64 {
	n, _ := strconv.ParseFloat(string(j.trimmed()), 64)
	return n
}

// Bool reports whether the value is true.
func (j JSON) Bool() bool { return string(j.trimmed()) == "true" }

// Decode decodes the value with encoding/json.
func (j JSON) Decode(into any) error { return json.Unmarshal(j, into) }

// MarshalJSON lets a value be a part of a result as it stands. A missing one is null.
func (j JSON) MarshalJSON() ([]byte, error) {
	if len(j) == 0 {
		return []byte("null"), nil
	}
	return j, nil
}

// UnmarshalJSON lets a field of a payload stay undecoded.
func (j *JSON) UnmarshalJSON(text []byte) error {
	*j = bytes.Clone(text)
	return nil
}

func (j JSON) trimmed() JSON { return bytes.TrimSpace(j) }
