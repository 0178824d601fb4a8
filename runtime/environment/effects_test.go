package environment

import (
	"reflect"
	"testing"

	"github.com/hookwell/hookwell/domain"
)

func TestAnExposedSecretStaysOutOfTheNamesOfHosts(t *testing.T) {
	exposed := Environment{Secrets: map[string]string{"KEY": "Key-0123456789"}, revisions: map[string]uint64{"KEY": 9}}
	var got domain.Effects
	got.AddRequest("key-0123456789.example.com", "*.example.com", []domain.SecretUse{{Name: "TOKEN", Revision: 7}})
	exposed.AddTo(&got)
	const masked = "[redacted].example.com"
	want := domain.Effects{Hosts: map[string]int{masked: 1}, Secrets: []domain.SecretUse{
		{Name: "TOKEN", Revision: 7, Hosts: []string{masked}}, {Name: "KEY", Revision: 9, Exposed: true},
	}}
	if !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v", got)
	}
}
