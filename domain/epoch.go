package domain

import (
	"slices"
	"strconv"
	"strings"
)

// A restore, or a loss that is accepted, takes the log back to an earlier position, and the server cannot know how
// many deliveries had ids from there on. So each begins an epoch with a random name. Every later event carries that
// name, and it is part of the id of each delivery that is received in the epoch. The first epoch has no name.

// Epoch is the stretch of the log from a position up to the next epoch.
type Epoch struct {
	From uint64
	Name string
}

// Epochs has a log's epochs but the first, oldest first.
type Epochs []Epoch

// BeginsEpoch reports whether an event is one that takes the log back.
func BeginsEpoch(data EventData) bool {
	switch data.(type) {
	case *BackupRestored, *LossAccepted:
		return true
	}
	return false
}

// At returns the name of the epoch that a position is in.
func (epochs Epochs) At(position uint64) string {
	for _, epoch := range slices.Backward(epochs) {
		if epoch.From <= position {
			return epoch.Name
		}
	}
	return ""
}

// Has reports whether an epoch has had a name.
func (epochs Epochs) Has(name string) bool {
	return slices.ContainsFunc(epochs, func(epoch Epoch) bool { return epoch.Name == name })
}

// After returns the epochs as they are known once the next event has been seen.
func (epochs Epochs) After(e *Event) Epochs {
	if e.Epoch == epochs.At(e.Position) {
		return epochs
	}
	return append(slices.Clip(epochs), Epoch{e.Position, e.Epoch})
}

// DeliveryID names the delivery whose first event is at a position.
func (epochs Epochs) DeliveryID(position uint64) string {
	return deliveryID(position, epochs.At(position))
}

// DeliveryID names the delivery whose first event this is.
func (e *Event) DeliveryID() string { return deliveryID(e.Position, e.Epoch) }

func deliveryID(position uint64, epoch string) string {
	if epoch == "" {
		return "dlv_" + strconv.FormatUint(position, 10)
	}
	return "dlv_" + strconv.FormatUint(position, 10) + "_" + epoch
}

// Names reports whether an id, as a person may type it, is that of the delivery whose first event this is.
func (e *Event) Names(id string) bool {
	position, err := ParseDeliveryID(id)
	_, epoch, _ := strings.Cut(id[min(len(id), len("dlv_")):], "_")
	return err == nil && position == e.Position && strings.EqualFold(epoch, e.Epoch)
}
