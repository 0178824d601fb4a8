package web_test

import (
	"net/http"
	"testing"

	"github.com/hookwell/hookwell/ingress/server/servertest"
)

func TestADeliveryIsErasedFromItsPage(t *testing.T) {
	s := servertest.Start(t)
	hook := s.NewHook(`"retainDays": 1`)
	hook.Post("", `{"name": "Ada Example"}`)
	owner, address := signedIn(s, "me"), "/account/activity/"+hook.History()[0].ID
	owner.get(address).has("Ada Example", address+"/erase")
	owner.post(address+"/erase").is(http.StatusOK).has("<strong>Erased</strong>").lacks("Ada Example", address+"/erase", address+"/retry")
}
