package mcp

import (
	"context"
	"errors"
	"log/slog"
	"reflect"
	"regexp"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/google/jsonschema-go/jsonschema"
	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/hookwell/hookwell/domain"
	"github.com/hookwell/hookwell/domain/scrub"
	"github.com/hookwell/hookwell/ingress/control"
)

// maxOutputBytes bounds what a tool returns.
const maxOutputBytes = 1 << 20

// agent is who calls a tool. Its Caller never has more than an agent's rights.
type agent struct {
	control *control.Control
	caller  control.Caller
	logger  *slog.Logger
}

// tool is one row of the table that MCP and execute share.
type tool struct {
	*sdk.Tool
	run func(ctx context.Context, a agent, input []byte) (any, error)
}

// effect is what a tool may do, as its annotations tell a client.
type effect int

const (
	reads effect = 1 << iota
	repeatable
	replaces
	reachesOut
)

func define[In, Out any](name, title string, does effect, description string,
	run func(agent, context.Context, In) (Out, error),
) tool {
	declaration := declare[In](name, title, does, description)
	declaration.OutputSchema = schemaFor[Out]()
	return tool{declaration, func(ctx context.Context, a agent, input []byte) (any, error) {
		in, err := decode[In](input)
		if err != nil {
			return nil, err
		}
		return run(a, ctx, in)
	}}
}

func declare[In any](name, title string, does effect, description string) *sdk.Tool {
	input := schemaFor[In]()
	dropNull(input)
	return &sdk.Tool{Name: name, Title: title, Description: description, InputSchema: input, Annotations: &sdk.ToolAnnotations{
		ReadOnlyHint: does&reads != 0, IdempotentHint: does&(reads|repeatable) != 0,
		DestructiveHint: new(does&replaces != 0), OpenWorldHint: new(does&reachesOut != 0),
	}}
}

func schemaFor[T any]() *jsonschema.Schema {
	schema, err := jsonschema.For[T](&jsonschema.ForOptions{TypeSchemas: map[reflect.Type]*jsonschema.Schema{
		reflect.TypeFor[jsontext.Value](): {Description: "Any JSON value."},
	}})
	if err != nil {
		panic(err) // T is one of this program's own types
	}
	return schema
}

// dropNull gives each input one type, since some models' APIs refuse a list of them.
func dropNull(schema *jsonschema.Schema) {
	if types := slices.DeleteFunc(schema.Types, func(t string) bool { return t == "null" }); len(types) == 1 {
		schema.Type, schema.Types = types[0], nil
	}
	for _, property := range schema.Properties {
		dropNull(property)
	}
}

// decode refuses a field that it does not know. Unlike a schema's validator, it quotes no value, which may be a secret.
func decode[In any](input []byte) (in In, err error) {
	if len(input) == 0 {
		return in, nil
	}
	err = json.Unmarshal(input, &in, json.RejectUnknownMembers(true))
	switch wrong, is := errors.AsType[*json.SemanticError](err); {
	case err == nil:
		return in, nil
	case !is || wrong.JSONPointer == "":
		return in, domain.Invalid("the input must be a JSON object")
	case errors.Is(err, json.ErrUnknownName):
		return in, domain.Invalid("there is no input %.100s: see the tool's schema", wrong.JSONPointer[1:])
	default:
		return in, domain.Invalid("the input %.100s has the wrong type or form: see the tool's schema", wrong.JSONPointer[1:])
	}
}

// call returns the tool's output as JSON, or an error that the agent may read.
func (t tool) call(ctx context.Context, a agent, input []byte) ([]byte, error) {
	out, err := t.run(ctx, a, input)
	if err != nil {
		return nil, a.explain(err)
	}
	output, err := json.Marshal(out, domain.AnyJSON)
	if err == nil && len(output) > maxOutputBytes {
		err = domain.Invalid("the result is over %d MiB: name a package, or lower the limit", maxOutputBytes>>20)
	}
	if err != nil {
		return nil, a.explain(err)
	}
	return []byte(withoutURLs(string(output))), nil
}

// mintedURL matches the end of any minted URL.
var mintedURL = regexp.MustCompile(`(/webhooks/+[\w.-]+/+[\w-]+/+)[\w-]{43}`)

// withoutURLs is for a URL that an owner has put in a description, or that an export has logged.
// Hookwell itself puts none in a result.
func withoutURLs(text string) string { return mintedURL.ReplaceAllString(text, "${1}"+scrub.Mask) }

// commandHint matches a command that control suggests and that an agent has a tool for.
var commandHint = regexp.MustCompile("(?:run )?`hookwell (package list|webhook list|webhook mint|secret set|deliveries)[^`]*`")

func (a agent) explain(err error) error {
	toolFor := map[string]string{
		"package list": "packageList", "webhook list": "webhookList", "webhook mint": "webhookUrlMint", "secret set": "secretSet", "deliveries": "runList",
	}
	explained := control.Explain(err, a.logger)
	explained.Message = commandHint.ReplaceAllStringFunc(withoutURLs(explained.Message), func(hint string) string {
		name := toolFor[commandHint.FindStringSubmatch(hint)[1]]
		if strings.HasPrefix(hint, "run ") {
			return "call " + name
		}
		return name
	})
	return explained
}

func textResult(texts ...string) *sdk.CallToolResult {
	result := &sdk.CallToolResult{}
	for _, text := range texts {
		if text != "" {
			result.Content = append(result.Content, &sdk.TextContent{Text: strings.ToValidUTF8(text, "\ufffd")})
		}
	}
	return result
}

func errorResult(texts ...string) *sdk.CallToolResult {
	result := textResult(texts...)
	result.IsError = true
	return result
}

func (t tool) answer(ctx context.Context, a agent, input []byte) *sdk.CallToolResult {
	output, err := t.call(ctx, a, input)
	if err != nil {
		return errorResult(err.Error())
	}
	result := textResult(string(output))
	result.StructuredContent = jsontext.Value(output)
	return result
}
