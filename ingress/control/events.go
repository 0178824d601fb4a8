package control

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/tidwall/gjson"

	"github.com/hookwell/hookwell/domain"
	"github.com/hookwell/hookwell/projections/audit"
)

const (
	// maxScannedLines and maxScannedActions bound what one page reads in search of matches.
	maxScannedLines   = 50_000
	maxScannedActions = 5_000
	actionsAtOnce     = 256
	// A page ends early once it holds maxPageBytes of events, or has read maxScannedBytes.
	maxPageBytes    = 2 << 20
	maxScannedBytes = 64 << 20
)

// EventFilter selects events. Since is inclusive and Until is not.
type EventFilter struct {
	// Package may also name one that has been removed.
	Package string   `json:"package,omitempty"`
	Types   []string `json:"types,omitempty"`
	// Actor is an event's own word for it, or the name of a person or a token.
	Actor string    `json:"actor,omitempty"`
	Since time.Time `json:"since,omitzero"`
	Until time.Time `json:"until,omitzero"`
	// Secret is a name, or NAME@REVISION. It and Host select the runs that used them, and what owners did to them.
	Secret string `json:"secret,omitempty"`
	Host   string `json:"host,omitempty"`
	// Actions leaves out what senders and runs did. It reads an index, so it is quick on any log.
	Actions bool `json:"actions,omitzero"`
	// AllAccounts is for the operator.
	AllAccounts bool   `json:"all_accounts,omitzero"`
	Limit       int    `json:"limit,omitzero"`
	Cursor      string `json:"cursor,omitempty"`
}

// EventInfo describes an event. Account and Package are names, or ids where the name is gone.
type EventInfo struct {
	Position uint64    `json:"position"`
	Time     time.Time `json:"time"`
	Type     string    `json:"type"`
	Account  string    `json:"account"`
	Actor    string    `json:"actor,omitempty"`
	// By is the person behind the Actor, and Who says both in plain words.
	By        *domain.Person `json:"by,omitzero"`
	Who       string         `json:"who"`
	Package   string         `json:"package,omitempty"`
	PackageID string         `json:"package_id,omitempty"`
	Webhook   string         `json:"webhook,omitempty"`
	Delivery  string         `json:"delivery,omitempty"`
	Summary   string         `json:"summary"`
	Data      jsontext.Value `json:"data"`
}

// Events is a page of events, newest first. NextCursor is nil on the last. A page that had to look far for
// matches, or whose events are large, may be short, or empty, and not the last.
type Events struct {
	Events     []EventInfo `json:"events"`
	NextCursor *string     `json:"next_cursor"`
}

// ListEvents returns a page of the account's events.
func (c *AuditService) ListEvents(ctx context.Context, caller Caller, in EventFilter) (Events, error) {
	if in.Limit = cmp.Or(in.Limit, DefaultPageSize); in.Limit < 1 || in.Limit > MaxPageSize {
		return Events{}, domain.Invalid("the limit is from 1 to %d", MaxPageSize)
	}
	search, err := c.searchEvents(ctx, caller, in)
	if err != nil {
		return Events{}, err
	}
	return search.page(in.Limit)
}

// StreamEvents yields page after page, until it has given Limit events or, with no limit, all.
func (c *AuditService) StreamEvents(ctx context.Context, caller Caller, in EventFilter, yield func(Events) error) error {
	if in.Limit < 0 {
		return domain.Invalid("the limit is 1 or more, or 0 for none")
	}
	search, err := c.searchEvents(ctx, caller, in)
	if err != nil {
		return err
	}
	for left := cmp.Or(in.Limit, int(search.before)); left > 0 && ctx.Err() == nil; {
		page, err := search.page(min(left, MaxPageSize))
		if err == nil {
			err = yield(page)
		}
		if err != nil || page.NextCursor == nil {
			return err
		}
		left -= len(page.Events)
	}
	return ctx.Err()
}

// eventSearch goes back through the positions with from <= position < before.
type eventSearch struct {
	*core
	filter       EventFilter
	from, before uint64
	// account and pkg are ids, and empty for any.
	account, pkg string
	// actionBudget is how many actions one page may read.
	actionBudget int
	effects      *effectFilter
	// tokenHolders has what personOf has found, by token.
	tokenHolders map[string]*domain.Person
}

func (c *AuditService) searchEvents(ctx context.Context, caller Caller, in EventFilter) (s *eventSearch, err error) {
	s = &eventSearch{
		core: c.core, filter: in, account: caller.Account.ID, actionBudget: maxScannedActions,
		tokenHolders: map[string]*domain.Person{},
	}
	if in.AllAccounts {
		if err := caller.mustAuditAll("see every account's events"); err != nil {
			return nil, err
		}
		s.account = ""
	}
	if s.filter.Types, err = eventTypesNamed(in.Types); err != nil {
		return nil, err
	}
	if s.effects, err = newEffectFilter(c.config.Store.Log, in); err != nil {
		return nil, err
	}
	if err := errors.Join(c.logFailuresOf(caller.Account), s.bound(), c.freshHistory(ctx)); err != nil {
		return nil, err
	}
	if in.Package != "" {
		s.pkg, err = s.packageID(caller)
	}
	return s, err
}

func eventTypesNamed(names []string) (types []string, err error) {
	known := domain.EventTypes()
	for _, name := range names {
		i := slices.IndexFunc(known, func(t string) bool { return strings.EqualFold(t, name) })
		if i < 0 {
			return nil, domain.Invalid("%.60q is not a type of event: the types are %s", name, strings.Join(known, ", "))
		}
		if !slices.Contains(types, known[i]) {
			types = append(types, known[i])
		}
	}
	return types, nil
}

func (s *eventSearch) bound() (err error) {
	s.config.Deliveries.LogThrottled()
	store := s.config.Store
	s.from, s.before = 1, store.Log.Durable()+1
	if s.filter.Cursor != "" {
		cursor, err := strconv.ParseUint(s.filter.Cursor, 10, 64)
		if err != nil || cursor == 0 {
			return domain.Invalid("the cursor must be the next_cursor of an earlier page")
		}
		s.before = min(s.before, cursor)
	}
	if !s.filter.Until.IsZero() {
		until, err := store.Log.PositionAt(s.filter.Until)
		if err != nil {
			return err
		}
		s.before = min(s.before, until)
	}
	if !s.filter.Since.IsZero() {
		s.from, err = store.Log.PositionAt(s.filter.Since)
	}
	return err
}

// packageID finds the filter's package, among the removed ones if need be.
func (s *eventSearch) packageID(caller Caller) (id string, err error) {
	ref := s.filter.Package
	pkg, missing := s.readPackage(caller, ref)
	if missing == nil {
		return pkg.ID, nil
	}
	if strings.HasPrefix(ref, "pkg_") {
		return ref, nil
	}
	err = s.actionsBack(caller.Account.ID, 0, func(e *domain.Event) bool {
		d, is := e.Data.(*domain.PackagePublished)
		if is && e.Account == caller.Account.ID && (strings.EqualFold(d.KodyID, ref) || strings.EqualFold(d.Name, ref)) {
			id = d.Package
		}
		return id == ""
	})
	if err == nil && (id == "" || domain.CodeOf(missing) != domain.CodeNotFound) {
		return "", missing
	}
	return id, err
}

// actionsBack visits up to maxScannedActions of an account's actions, newest first.
func (s *eventSearch) actionsBack(account string, before uint64, visit func(*domain.Event) bool) error {
	for seen := 0; seen <= maxScannedActions; {
		actions, err := s.config.Projections.History.Actions(account, before, actionsAtOnce)
		if err != nil || len(actions) == 0 {
			return err
		}
		for _, e := range actions {
			if before = e.Position; !visit(e) {
				return nil
			}
		}
		seen += len(actions)
	}
	return nil
}

// page returns the next matches, and moves the search past them.
func (s *eventSearch) page(limit int) (Events, error) {
	out := Events{Events: []EventInfo{}}
	// Only an action has an actor.
	indexed := s.account != "" && (s.filter.Actions || s.filter.Actor != "")
	budget, more := maxScannedLines, false
	if indexed {
		budget = s.actionBudget - 1
	}
	var failure error
	var heldBytes, scannedBytes int
	visit := func(position uint64, line []byte) bool {
		if position < s.from {
			return false
		}
		if more = heldBytes >= maxPageBytes || scannedBytes >= maxScannedBytes; more {
			return false
		}
		scannedBytes += len(line)
		var e *domain.Event
		if e, failure = s.match(line); failure != nil {
			return false
		}
		if more = budget == 0 || e != nil && len(out.Events) == limit; more {
			return false
		}
		if e != nil {
			out.Events, heldBytes = append(out.Events, s.describe(e)), heldBytes+len(line)
		}
		s.before, budget = position, budget-1
		return true
	}
	var err error
	if indexed {
		err = s.actionsBack(s.account, s.before, func(e *domain.Event) bool { return visit(e.Position, e.Line) })
	} else {
		err = s.config.Store.Log.LinesBack(s.from, s.before-1, visit)
	}
	if more {
		out.NextCursor = new(strconv.FormatUint(s.before, 10))
	}
	return out, errors.Join(err, failure)
}

// match returns the event of a line that the filter selects, or nil. Most lines are ruled out unparsed.
func (s *eventSearch) match(line []byte) (*domain.Event, error) {
	holds := func(text string) bool { return bytes.Contains(line, []byte(text)) }
	f := &s.filter
	if !holds(s.account) || !holds(s.pkg) || len(f.Types) > 0 && !slices.ContainsFunc(f.Types, holds) {
		return nil, nil
	}
	if s.effects.rulesOut(line) {
		return nil, nil
	}
	e, err := domain.ParseEvent(bytes.Clone(line))
	if err != nil {
		return nil, err
	}
	if s.account != "" && !e.InLogOf(s.account) || s.pkg != "" && audit.PackageOf(line) != s.pkg ||
		len(f.Types) > 0 && !slices.Contains(f.Types, e.Type()) || f.Actor != "" && !s.isBy(e) ||
		f.Actions && !domain.IsAction(e) {
		return nil, nil
	}
	if selected, err := s.effects.selects(e); !selected {
		return nil, err
	}
	return e, nil
}

func (s *eventSearch) describe(e *domain.Event) EventInfo {
	id := audit.PackageOf(e.Line)
	info := EventInfo{
		Position: e.Position, Time: e.Time, Type: e.Type(), Account: e.Account, Actor: e.Actor, Package: id, PackageID: id,
		Data: jsontext.Value(gjson.GetBytes(e.Line, "data").Raw),
	}
	s.config.Projections.Catalog.Read(func(catalog *domain.Catalog) {
		if account := catalog.Accounts.ByID(e.Account); account != nil {
			info.Account = account.Name
		}
		if pkg := catalog.Packages.ByID(id); pkg != nil {
			info.Package = pkg.Release.KodyID
		}
	})
	if target, is := domain.TargetOf(e.Data); is {
		info.Webhook = target.Webhook
	}
	if delivery, is := domain.DeliveryOf(e); is {
		info.Delivery = s.config.Store.Log.DeliveryID(delivery)
	}
	info.By = s.personOf(e)
	info.Who, info.Summary = domain.DescribeActor(e.Actor, info.By), audit.Summary(e, info.Package, s.config.Store.Log.Epochs())
	return info
}
