package server_test

import (
	"github.com/hookwell/hookwell/ingress/api"
	"github.com/hookwell/hookwell/ingress/control"
	"github.com/hookwell/hookwell/ingress/server/servertest"
)

// inspect searches the kept bodies, and corrects the storage in a way that leaves it as it was.
func (g *golden) inspect(s *servertest.Server) {
	servertest.Do(s, api.SearchDeliveries, control.SearchQuery{Text: "second"})
	key := control.StorageRef{Package: "swap", Key: "leaves"}
	servertest.Do(s, api.SetStorage, control.NewStoredValue{StorageRef: key, Value: []byte("1")})
	servertest.Do(s, api.DeleteStorage, control.StorageDeletion{StorageRef: key})
}
