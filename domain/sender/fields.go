package sender

import (
	"strings"

	"github.com/tidwall/gjson"
)

// A signature over a few fields, or a token in one, vouches for no more than the fields that were read. The checks here
// refuse a body in which an export would find others in their place.

// checkBatch refuses a list with items that the first does not vouch for. Each must have the same token, and a
// signature covers just one.
func (s *scheme) checkBatch(r *Request, first string) (rejection *Rejection) {
	within := strings.TrimPrefix(s.signature[0].path, s.batch[0].path+".0.")
	jsonValue(r.Content().JSON, s.batch[0].path).ForEach(func(index, item gjson.Result) bool {
		if index.Num > 0 && (s.algorithm != token || item.Get(within).Str != first) {
			rejection = reject(NoMatchingSignature, "only the first item of %s is verified, and there are others",
				s.batch[0].name)
		}
		return rejection == nil
	})
	return rejection
}

// checkSignedFields refuses a body that has a signed field twice. We read the first, JavaScript reads the last, and
// Go's encoding/json reads a name in any letter case.
func (t template) checkSignedFields(r *Request) *Rejection {
	for i := range t {
		if t[i].kind == partField && isAmbiguous(gjson.ParseBytes(r.Content().JSON), t[i].source[0].name) {
			return reject(NoMatchingSignature, "the signed field %s is repeated, or is not a string or a number",
				t[i].source[0].name)
		}
	}
	return nil
}

func isAmbiguous(value gjson.Result, pointer string) bool {
	for _, step := range pointerSteps(pointer) {
		exact, others := 0, 0
		value.ForEach(func(name, _ gjson.Result) bool {
			if name.Str == step {
				exact++
			} else if strings.EqualFold(name.Str, step) {
				others++
			}
			return true
		})
		if exact > 1 || others > 0 {
			return true
		}
		value = value.Get(gjson.Escape(step))
	}
	return value.IsBool() || value.Type == gjson.JSON // which would be signed as if it were absent
}
