package control

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strings"
	"time"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/hookwell/hookwell/domain"
	"github.com/hookwell/hookwell/projections/history"
)

const (
	// MaxSearchBytes bounds the text of a search.
	MaxSearchBytes = 200
	// searchTime is how long one call goes on reading bodies.
	searchTime = 600 * time.Millisecond
	// searchStride is how many entries of the index of kept bodies are read at once.
	searchStride = 1024
)

// SearchQuery looks among a filter's deliveries for a delivery's id, a sender's id, or a text in a kept body.
type SearchQuery struct {
	DeliveryFilter
	Text string `json:"text"`
}

// Found is a page of a search: those that have the text as an id, and then those that have it in their bodies, newest
// first. While NextCursor is not nil there are older bodies to search, even if the page is empty.
type Found struct {
	Deliveries
	// Bodies is how many were read for this page.
	Bodies int `json:"bodies_searched"`
	// BackTo is when the last delivery that was looked at came. It is zero if the search has reached the end.
	BackTo time.Time `json:"searched_back_to,omitzero"`
}

// Search is for the owner alone, since even a yes or a no tells what a body holds. Letter case does not matter in a
// body. If it reads any, that is an event.
func (c *DeliveryService) Search(ctx context.Context, caller Caller, in SearchQuery) (Found, error) {
	deadline := time.Now().Add(searchTime)
	if err := caller.mustOwn("search bodies"); err != nil {
		return Found{}, err
	}
	if in.Text = strings.TrimSpace(in.Text); in.Text == "" || len(in.Text) > MaxSearchBytes {
		return Found{}, domain.Invalid("the text to search for is 1 to %d bytes", MaxSearchBytes)
	}
	query, err := c.queryOf(ctx, caller, in.DeliveryFilter)
	if err != nil {
		return Found{}, err
	}
	s := &search{core: c.core, query: query, spellings: spellingsOf(in.Text), deadline: deadline}
	if s.byID, err = c.findByID(ctx, caller, in, query); err != nil {
		return Found{}, err
	}
	if err := s.readBodies(ctx); err != nil {
		return Found{}, err
	}
	if s.found.Bodies > 0 {
		searched := &domain.BodiesSearched{Bodies: s.found.Bodies, Matches: len(s.matches)}
		if err := c.change(ctx, caller, func(w change) error { w.record(searched); return nil }); err != nil {
			return Found{}, err
		}
	}
	if in.Cursor == "" {
		s.matches = append(s.byID, s.matches...)
	}
	c.addMessages(caller, s.matches...)
	s.found.Deliveries.Deliveries = listOf(s.matches)
	return s.found, nil
}

// findByID returns the deliveries that have a search's text as their own id or their sender's, however old they are.
func (c *DeliveryService) findByID(
	ctx context.Context, caller Caller, in SearchQuery, query history.Query,
) ([]*history.Delivery, error) {
	d, err := c.findDelivery(ctx, caller, in.Text)
	switch {
	case err == nil && query.Selects(d):
		return []*history.Delivery{d}, nil
	case err != nil && domain.CodeOf(err) == domain.CodeInternal:
		return nil, err
	}
	in.SenderID, in.Cursor = in.Text, ""
	page, err := c.List(ctx, caller, in.DeliveryFilter)
	return page.Deliveries, err
}

// search is one call's way back through the kept bodies.
type search struct {
	*core
	query         history.Query
	spellings     [][]byte
	deadline      time.Time
	byID, matches []*history.Delivery
	found         Found
}

func (s *search) readBodies(ctx context.Context) error {
	stride := s.query
	stride.Limit = searchStride
	for {
		positions, next, err := s.config.Projections.History.WithBodies(stride, s.config.Store.Now())
		if err = errors.Join(err, ctx.Err()); err != nil {
			return err
		}
		for i, position := range positions {
			if err := s.read(position); err != nil {
				return err
			}
			if isLast := next == 0 && i == len(positions)-1; !isLast && s.mustStop() {
				return s.stopAt(position)
			}
		}
		if next == 0 {
			return nil
		}
		if s.mustStop() {
			return s.stopAt(next)
		}
		stride.Before = next
	}
}

func (s *search) mustStop() bool {
	return len(s.matches) == s.query.Limit || time.Now().After(s.deadline)
}

func (s *search) stopAt(position uint64) error {
	d, err := s.config.Projections.History.Delivery(position)
	if err == nil {
		s.found.NextCursor, s.found.BackTo = &d.ID, d.ReceivedAt
	}
	return err
}

func (s *search) read(position uint64) error {
	if slices.ContainsFunc(s.byID, func(d *history.Delivery) bool { return d.First.Position == position }) {
		return nil
	}
	d, err := s.config.Projections.History.Delivery(position)
	if err != nil || !s.query.Selects(d) {
		return err
	}
	payload, err := s.config.Deliveries.Payload(d)
	if isGone := domain.CodeOf(err) == domain.CodeConflict && !errors.Is(err, domain.ErrAltered); isGone {
		return nil
	}
	if err != nil {
		return err
	}
	if s.found.Bodies++; s.holds(payload.Body) || s.holds(payload.JSON) {
		s.matches = append(s.matches, d)
	}
	return nil
}

func (s *search) holds(body []byte) bool {
	lower := bytes.ToLower(body)
	return slices.ContainsFunc(s.spellings, func(spelling []byte) bool { return bytes.Contains(lower, spelling) })
}

// spellingsOf returns a text in lower case as senders write it: as it is, in a form, and in JSON that is all ASCII.
func spellingsOf(text string) (spellings [][]byte) {
	var escaped strings.Builder
	for _, unit := range utf16.Encode([]rune(text)) {
		if unit < utf8.RuneSelf {
			escaped.WriteByte(byte(unit))
		} else {
			fmt.Fprintf(&escaped, `\u%04x`, unit)
		}
	}
	all := []string{text, escaped.String(), strings.ReplaceAll(escaped.String(), "/", `\/`), url.QueryEscape(text)}
	for _, spelling := range slices.Compact(all) {
		spellings = append(spellings, []byte(strings.ToLower(spelling)))
	}
	return spellings
}
