package domain

import (
	"maps"
	"reflect"
	"slices"
)

// eventType is how one kind of EventData is named in the log.
type eventType struct {
	name    string
	version int
	sample  EventData
}

// schema is the log's format, with the members that docs/events.txt lists. A name, a version and a member never
// change once they are released. An optional member may be added. A member that changes its meaning needs a new
// version with a struct of its own, beside the old one.
var schema = []eventType{
	{"AccountCreated", 1, &AccountCreated{}},
	{"AccountRemoved", 1, &AccountRemoved{}},
	{"PasswordSet", 1, &PasswordSet{}},
	{"QuotaSet", 1, &QuotaSet{}},
	{"TokenCreated", 1, &TokenCreated{}},
	{"TokenRevoked", 1, &TokenRevoked{}},
	{"BackupRequested", 1, &BackupRequested{}},
	{"BackupRestored", 1, &BackupRestored{}},
	{"LossAccepted", 1, &LossAccepted{}},
	{"LogExported", 1, &LogExported{}},
	{"SetupLinkIssued", 1, &SetupLinkIssued{}},
	{"SignedIn", 1, &SignedIn{}},
	{"SignedOut", 1, &SignedOut{}},
	{"SignInsFailed", 1, &SignInsFailed{}},

	{"SecretSet", 1, &SecretSet{}},
	{"SecretDeleted", 1, &SecretDeleted{}},
	{"SecretHostApproved", 1, &SecretHostApproved{}},
	{"SecretHostRevoked", 1, &SecretHostRevoked{}},
	{"SecretApproved", 1, &SecretApproved{}},
	{"SecretExposed", 1, &SecretExposed{}},
	{"SecretConcealed", 1, &SecretConcealed{}},
	{"VariableSet", 1, &VariableSet{}},
	{"VariableDeleted", 1, &VariableDeleted{}},
	{"StorageSet", 1, &StorageSet{}},
	{"StorageDeleted", 1, &StorageDeleted{}},
	{"BodiesSearched", 1, &BodiesSearched{}},

	{"PackagePublished", 1, &PackagePublished{}},
	{"PackageRemoved", 1, &PackageRemoved{}},
	{"HostAllowed", 1, &HostAllowed{}},
	{"HostDenied", 1, &HostDenied{}},

	{"WebhookMinted", 1, &WebhookMinted{}},
	{"URLRevealed", 1, &URLRevealed{}},
	{"URLRotated", 1, &URLRotated{}},
	{"WebhookEnabled", 1, &WebhookEnabled{}},
	{"WebhookDisabled", 1, &WebhookDisabled{}},
	{"ListenerConnected", 1, &ListenerConnected{}},

	{"IntegrationConnected", 1, &IntegrationConnected{}},
	{"IntegrationDisconnected", 1, &IntegrationDisconnected{}},
	{"ApplyStarted", 1, &ApplyStarted{}},
	{"ApplyFinished", 1, &ApplyFinished{}},
	{"RedeliveryAsked", 1, &RedeliveryAsked{}},
	{"RedeliveryRefused", 1, &RedeliveryRefused{}},

	{"DeliveryReceived", 1, &DeliveryReceived{}},
	{"DeliveryRejected", 1, &DeliveryRejected{}},
	{"DeliveriesThrottled", 1, &DeliveriesThrottled{}},
	{"HandshakeAnswered", 1, &HandshakeAnswered{}},
	{"RunFinished", 1, &RunFinished{}},
	{"DeliveryRequeued", 1, &DeliveryRequeued{}},
	{"DeliveryDismissed", 1, &DeliveryDismissed{}},
	{"RunInterrupted", 1, &RunInterrupted{}},
	{"BodyRead", 1, &BodyRead{}},
	{"DeliveryErased", 1, &DeliveryErased{}},
}

var typesByName, typesByData = indexSchema()

func indexSchema() (byName map[string][]eventType, byData map[reflect.Type]eventType) {
	byName, byData = map[string][]eventType{}, map[reflect.Type]eventType{}
	for _, t := range schema {
		byName[t.name], byData[reflect.TypeOf(t.sample)] = append(byName[t.name], t), t
	}
	return byName, byData
}

// EventTypes returns the name of every type of event, sorted.
func EventTypes() []string { return slices.Sorted(maps.Keys(typesByName)) }

func (t eventType) newData() EventData {
	return reflect.New(reflect.TypeOf(t.sample).Elem()).Interface().(EventData)
}
