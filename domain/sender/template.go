package sender

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
)

// The forms of a header's name and of a JSON Pointer, wherever a manifest gives one.
const (
	HeaderPattern  = `[A-Za-z0-9][A-Za-z0-9_.-]*`
	PointerPattern = `(/([^/~\x00-\x1f\x7f]|~[01])+)+`
)

var (
	isHeaderName = regexp.MustCompile("^" + HeaderPattern + "$").MatchString
	isPointer    = regexp.MustCompile("^" + PointerPattern + "$").MatchString
)

// A template describes a signed string: text, with {body}, {timestamp}, {id}, {method}, {url}, {header:name} and
// {field:/pointer} standing for parts of the request. {field?:/pointer} is empty where the field is absent.
type template []part

type part struct {
	kind     partKind
	text     []byte // of partText
	source   source // of partHeader and partField
	optional bool
}

type partKind int

const (
	partText partKind = iota
	partBody
	partTimestamp
	partID
	partMethod
	partURL
	partHeader
	partField
)

// maxTemplateParts bounds the work that one signature can ask for.
const maxTemplateParts = 32

func parseTemplate(text string) (template, error) {
	var t template
	for text != "" {
		literal, rest, opened := strings.Cut(text, "{")
		name, rest, closed := strings.Cut(rest, "}")
		if opened != closed || strings.Contains(literal, "}") {
			return nil, errors.New("has a brace without its partner")
		}
		if literal != "" {
			t = append(t, part{kind: partText, text: []byte(literal)})
		}
		if opened {
			p, err := parsePlaceholder(name)
			if err != nil {
				return nil, err
			}
			if p.kind == partBody && t.has(partBody) {
				return nil, errors.New("has {body} twice")
			}
			t = append(t, p)
		}
		if len(t) > maxTemplateParts {
			return nil, fmt.Errorf("has more than %d parts", maxTemplateParts)
		}
		text = rest
	}
	return t, nil
}

func parsePlaceholder(name string) (part, error) {
	plain := [...]string{partBody: "body", partTimestamp: "timestamp", partID: "id", partMethod: "method", partURL: "url"}
	if i := slices.Index(plain[:], name); i > 0 {
		return part{kind: partKind(i)}, nil
	}
	switch kind, argument, _ := strings.Cut(name, ":"); {
	case kind == "header" && isHeaderName(argument):
		return part{kind: partHeader, source: header(argument)}, nil
	case (kind == "field" || kind == "field?") && isPointer(argument):
		return part{kind: partField, source: field(argument), optional: kind == "field?"}, nil
	}
	return part{}, fmt.Errorf("has the unknown placeholder %q; there are {body}, {timestamp}, {id}, {method}, {url}, "+
		"{header:name}, {field:/pointer} and {field?:/pointer}", name)
}

// signs parses a preset's template.
func signs(text string) template {
	t, err := parseTemplate(text)
	if err != nil {
		panic(fmt.Sprintf("the template %q %v", text, err))
	}
	return t
}

func (t template) has(kind partKind) bool {
	return slices.ContainsFunc(t, func(p part) bool { return p.kind == kind })
}

// canBeToken reports whether the signed string could be one that a handshake signs too.
func (t template) canBeToken() bool {
	return !slices.ContainsFunc(t, func(p part) bool {
		return p.kind == partURL || p.kind == partText && !message{body: p.text}.isToken()
	})
}

// A message is a signed string in three pieces, so that the body is never copied.
type message struct{ before, body, after []byte }

func (t template) expand(r *Request, stamp string, id source) (message, *Rejection) {
	var m message
	var text []byte
	for i := range t {
		p := &t[i]
		if text == nil && p.kind != partBody {
			text = make([]byte, 0, 96) // room for an id and a timestamp
		}
		switch p.kind {
		case partText:
			text = append(text, p.text...)
		case partBody:
			m.before, m.body, text = text, r.Body, nil
		case partTimestamp:
			text = append(text, stamp...)
		case partMethod:
			text = append(text, r.Method...)
		case partURL:
			text = append(text, r.URL...)
		case partID, partHeader, partField:
			from := p.source
			if p.kind == partID {
				from = id
			}
			value := from.read(r)
			if value == "" && !p.optional {
				return m, from.missing(MissingHeaders)
			}
			text = append(text, value...)
		}
	}
	m.after = text
	return m, nil
}
