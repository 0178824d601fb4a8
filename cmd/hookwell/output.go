package main

import (
	"fmt"
	"os"
	"strings"
	"text/tabwriter"
	"time"
	"unicode"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/hookwell/hookwell/domain"
)

type jsonFlag struct {
	JSON bool `help:"Print JSON."`
}

// print calls show, unless JSON is wanted.
func (f jsonFlag) print(value any, show func()) error {
	if !f.JSON {
		show()
		return nil
	}
	return printJSON(value, jsontext.WithIndent("  "))
}

func printJSON(value any, options ...json.Options) error {
	text, err := json.Marshal(value, append(options, domain.AnyJSON)...)
	if err == nil {
		_, err = fmt.Println(printable(string(text)))
	}
	return err
}

// printable spells out what a terminal would act on, but for line feeds and tabs. JSON stays the same JSON.
func printable(text string) string {
	var out strings.Builder
	for _, r := range strings.ReplaceAll(text, "\r\n", "\n") {
		if unicode.IsControl(r) && r != '\n' && r != '\t' || unicode.Is(unicode.Bidi_Control, r) {
			fmt.Fprintf(&out, `\u%04x`, r)
		} else {
			out.WriteRune(r)
		}
	}
	return out.String()
}

// oneLine is printable for a place where a line break would pass for more output.
func oneLine(text string) string {
	return strings.NewReplacer("\n", `\n`, "\t", " ").Replace(printable(text))
}

// say prints a line.
func say(format string, args ...any) { fmt.Println(printable(fmt.Sprintf(format, args...))) }

// note prints a line that is not the command's data.
func note(format string, args ...any) {
	fmt.Fprintln(os.Stderr, printable(fmt.Sprintf(format, args...)))
}

func indent(text string) string {
	return "  " + strings.ReplaceAll(strings.TrimRight(text, "\n"), "\n", "\n  ")
}

// table prints items in columns, or the hint if there are none. header is separated by tabs.
func table[T any](items []T, header, hint string, row func(T) []any) {
	if len(items) == 0 {
		say("%s", hint)
		return
	}
	columns := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)
	fmt.Fprintln(columns, header)
	for _, item := range items {
		var cells []string
		for _, value := range row(item) {
			cells = append(cells, cell(value))
		}
		fmt.Fprintln(columns, strings.Join(cells, "\t"))
	}
	columns.Flush()
}

func cell(value any) string {
	text := fmt.Sprint(value)
	switch v := value.(type) {
	case time.Time:
		text = v.Local().Format(time.DateTime)
	case *time.Time:
		return optionalCell(v)
	case *string:
		return optionalCell(v)
	case *int:
		return optionalCell(v)
	case []string:
		text = strings.Join(v, ", ")
	}
	if text == "" {
		return "-"
	}
	return oneLine(text)
}

func optionalCell[T any](value *T) string {
	if value == nil {
		return "-"
	}
	return cell(*value)
}
