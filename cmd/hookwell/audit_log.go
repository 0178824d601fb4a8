package main

import (
	"context"
	"encoding/csv"
	"errors"
	"fmt"
	"os"
	"regexp"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json"

	"github.com/hookwell/hookwell/domain"
	"github.com/hookwell/hookwell/ingress/api"
	"github.com/hookwell/hookwell/ingress/control"
)

// tableEvents is how many events a table has unless --limit says otherwise.
const tableEvents = 50

type auditLogCmd struct {
	periodFlags
	Package     string   `help:"Only this package's." env:"-"`
	Type        []string `help:"Only these types of event, such as URLRevealed." env:"-"`
	Actor       string   `help:"Only what this actor did: a user's name, a token's name or id, or local, web or link." env:"-"`
	Secret      string   `help:"Only the runs that used this secret, the deliveries that it verified, and changes to it. NAME@REVISION narrows it to one value." env:"-" placeholder:"NAME"`
	Host        string   `help:"Only the runs that reached this host, and changes to its grants." env:"-"`
	Actions     bool     `help:"Only owners' actions, and not what senders and runs did." env:"-"`
	AllAccounts bool     `help:"Every account's events, for the operator." env:"-"`
	Limit       *int     `help:"How many to list, or 0 for all. The default is 50 in a table, and all in JSON and CSV."`
	CSV         bool     `name:"csv" help:"Print CSV, which is safe to open in a spreadsheet."`
	remote
}

func (c *auditLogCmd) Run(ctx context.Context) error {
	if c.JSON && c.CSV {
		return errors.New("give either --json or --csv")
	}
	client, err := c.client()
	if err != nil {
		return err
	}
	filter := control.EventFilter{
		Package: c.Package, Types: c.Type, Actor: c.Actor, Since: c.Since.Time, Until: c.Until.Time, Actions: c.Actions, AllAccounts: c.AllAccounts,
		Secret: c.Secret, Host: c.Host,
	}
	var printer eventPrinter
	switch {
	case c.JSON:
		printer = &eventsAsJSON{}
	case c.CSV:
		printer = &eventsAsCSV{}
	default:
		printer, filter.Limit = &eventsAsTable{}, tableEvents
	}
	if c.Limit != nil {
		filter.Limit = *c.Limit
	}
	more := false
	err = api.StreamEvents.Each(ctx, client, filter, func(page control.Events) error {
		more = page.NextCursor != nil
		return printer.page(page.Events)
	})
	if err != nil {
		return err
	}
	if printer.end(); more {
		note("There may be older events: --limit 0 lists them all.")
	}
	return nil
}

// eventPrinter prints a listing of any length, a page at a time. There is at least one page.
type eventPrinter interface {
	page([]control.EventInfo) error
	end()
}

type eventsAsTable struct{ any bool }

func (t *eventsAsTable) page(events []control.EventInfo) error {
	if len(events) > 0 {
		t.any = true
		table(events, "EVENT\tTIME\tACCOUNT\tACTOR\tTYPE\tSUMMARY", "", func(e control.EventInfo) []any {
			return []any{e.Position, e.Time, e.Account, e.Who, e.Type, e.Summary}
		})
	}
	return nil
}

func (t *eventsAsTable) end() {
	if !t.any {
		say("No event matches.")
	}
}

type eventsAsJSON struct{ any bool }

func (j *eventsAsJSON) page(events []control.EventInfo) error {
	var text strings.Builder
	for _, e := range events {
		line, err := json.Marshal(e, domain.AnyJSON)
		if err != nil {
			return err
		}
		if j.any {
			text.WriteString(",\n  ")
		} else {
			text.WriteString("{\"events\": [\n  ")
		}
		j.any = true
		text.Write(line)
	}
	_, err := fmt.Print(printable(text.String()))
	return err
}

func (j *eventsAsJSON) end() {
	if j.any {
		say("\n]}")
	} else {
		say(`{"events": []}`)
	}
}

type eventsAsCSV struct{ begun bool }

func (c *eventsAsCSV) page(events []control.EventInfo) error {
	var rows [][]string
	if !c.begun {
		c.begun, rows = true, [][]string{{"position", "time", "type", "account", "actor", "package", "webhook", "delivery", "summary", "who"}}
	}
	for _, e := range events {
		row := []string{
			strconv.FormatUint(e.Position, 10), e.Time.Format("2006-01-02T15:04:05.000Z07:00"), e.Type, e.Account, e.Actor, e.Package, e.Webhook, e.Delivery, e.Summary, e.Who,
		}
		for i := range row {
			row[i] = spreadsheetText(row[i])
		}
		rows = append(rows, row)
	}
	return csv.NewWriter(os.Stdout).WriteAll(rows)
}

func (*eventsAsCSV) end() {}

// formulaStart matches where a spreadsheet would begin a formula: at the start of a cell or, since many
// locales split CSV at them, after a semicolon.
var formulaStart = regexp.MustCompile(`(^|;)([\s\pZ"]*[=+\-@＝＋－＠])`)

// spreadsheetText keeps text on one line, and puts an apostrophe before what would be taken for a formula.
func spreadsheetText(text string) string {
	return formulaStart.ReplaceAllString(oneLine(text), "$1'$2")
}
