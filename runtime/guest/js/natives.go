package js

import (
	"bytes"
	"cmp"
	"encoding/base64"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"strings"

	"github.com/hookwell/hookwell/domain"
	"github.com/hookwell/hookwell/runtime/executor"
)

// A native is a function of the prelude's `host`. It gives a value, a utf8Text, a jsonText, a []byte for a
// Uint8Array, or an error for a TypeError.
type native func(*nativeCall) (any, error)

type (
	utf8Text []byte
	jsonText []byte
)

const (
	// maxNativeBytes bounds each argument, and with it the time and the host's memory that one call can take.
	maxNativeBytes = 16 << 20
	maxRandomBytes = 64 << 10
	seedBytes      = 16
)

func natives() map[string]native {
	all := map[string]native{
		"log": writeLog, "inspectPlain": inspectPlain, "finish": finish, "fail": fail, "evaluate": evaluate, "call": startCall,
		"seed": seed, "random": random, "part": partSource, "parseURL": parseURL, "editURL": editURL,
		"encode": encode, "encodingName": encodingName, "decode": decode, "wholeCharacters": wholeCharacters,
		"compress": compress, "decompress": decompress, "crc32": checksum,
		"headerName": headerName, "headerValue": headerValue, "textsWith": textsWith, "hrefOf": hrefOf,
		"environ":    func(c *nativeCall) (any, error) { return utf8Text(strings.Join(c.in.Environ(), "\x00")), nil },
		"json":       func(c *nativeCall) (any, error) { return c.requestJSON(), nil },
		"body":       func(c *nativeCall) (any, error) { return c.requestBody(), nil },
		"packageId":  func(c *nativeCall) (any, error) { return utf8Text(c.in.Package()), nil },
		"statusText": func(c *nativeCall) (any, error) { return utf8Text(http.StatusText(c.int(0))), nil },
		"bodyBase64": func(c *nativeCall) (any, error) {
			return utf8Text(base64.StdEncoding.AppendEncode(nil, c.input.Body)), nil
		},
	}
	maps.Copy(all, cryptoNatives())
	maps.Copy(all, intlNatives())
	return all
}

// nativeCall is the arguments of one call. One that cannot be read is empty, and the call then throws.
type nativeCall struct {
	*guest
	count, list uint64
	borrowed    []uint64 // C strings to give back
	err         error
}

// onNativeCall is host_call(name, nameLength, this, argc, argv). Values are passed by address; 0 means thrown.
func (g *guest) onNativeCall(stack []uint64) {
	function := g.driver.natives[string(g.view(stack[0], int(min(stack[1], 64))))]
	if function == nil {
		g.in.Abort(domain.FailureBadHostCall, "the JavaScript engine called a function that does not exist")
	}
	c := nativeCall{guest: g, count: stack[3], list: stack[4]}
	result, err := function(&c)
	if c.err != nil {
		err = c.err
	}
	val := exception
	if err == nil {
		val = g.valueOf(result)
	} else if !errors.Is(err, errThrown) {
		g.throw(err)
	}
	for _, text := range c.borrowed {
		g.call("JS_FreeCString", g.context, text)
	}
	if stack[0] = 0; val != exception {
		stack[0] = g.malloc(valueBytes)
		g.store(stack[0], val)
	}
}

func (g *guest) valueOf(result any) value {
	switch result := result.(type) {
	case value:
		return result
	case utf8Text:
		return g.newString(result)
	case jsonText:
		return g.newFromJSON(result)
	case []byte:
		return g.newBytes(result)
	}
	return undefined
}

func (c *nativeCall) value(i uint64) value {
	if i >= c.count {
		return undefined
	}
	return c.load(c.load32(c.list + 4*i))
}

// contents returns the bytes of a Uint8Array, or of anything else as UTF-8, for as long as the call lasts.
func (c *nativeCall) contents(i uint64) []byte {
	var address uint64
	switch val := c.value(i); {
	case c.err != nil || val == undefined:
		return nil
	case val.isObject():
		address = c.address("JS_GetUint8Array", c.context, c.scratch, uint64(val))
	default:
		if text, ok := c.plainText(val); ok {
			return text
		}
		address = c.address("JS_ToCStringLen2", c.context, c.scratch, uint64(val), 0)
		c.borrowed = append(c.borrowed, address)
	}
	if address == 0 {
		c.err = errThrown
		return nil
	}
	return c.view(address, int(c.load32(c.scratch)))
}

func (c *nativeCall) plainText(val value) (text []byte, ok bool) {
	if !c.tuned {
		return nil, false
	}
	return heap{c.guest}.utf8Of(val)
}

func (c *nativeCall) bytes(i uint64) []byte {
	data := c.contents(i)
	if len(data) > maxNativeBytes {
		c.err = fmt.Errorf("the data is over the limit of %d MiB", maxNativeBytes>>20)
		return nil
	}
	return data
}

func (c *nativeCall) text(i uint64) string { return string(c.bytes(i)) }
func (c *nativeCall) int(i uint64) int     { return c.value(i).int() }
func (c *nativeCall) bool(i uint64) bool   { return c.value(i) == boolean(true) }

// report returns the start of a text for the owner, with its stack traces mapped.
func (c *nativeCall) report(i uint64) []byte {
	text := c.contents(i)
	return mapTraces(asText(bytes.Clone(text[:min(len(text), executor.MaxLogBytes)])), c.sources)
}

func writeLog(c *nativeCall) (any, error) {
	if c.logged <= executor.MaxLogBytes {
		line := append(c.report(0), '\n')
		c.logged += len(line)
		c.in.Log(line)
	}
	return undefined, nil
}

// finish copies enough of the result for the engine to find it too large.
func finish(c *nativeCall) (any, error) {
	if result := c.contents(0); c.err == nil && !c.finished {
		c.result, c.finished = bytes.Clone(result[:min(len(result), executor.MaxResultBytes+1)]), true
	}
	return undefined, nil
}

const unshowable = "something was thrown that cannot be shown"

func fail(c *nativeCall) (any, error) {
	failure := domain.Failure(c.text(0))
	switch failure {
	case domain.FailureOutOfMemory, domain.FailureStackOverflow, domain.FailureInvalidResult:
	default:
		failure = domain.FailureException
	}
	c.reportRejections()
	detail := mapTraces(asText([]byte(executor.CutDetail(c.contents(1), executor.MaxLogBytes))), c.sources)
	c.in.Abort(failure, cmp.Or(string(detail), unshowable))
	return nil, nil
}

func evaluate(c *nativeCall) (any, error) {
	if c.bool(1) {
		return c.eval(c.bytes(0), bundleFile, evalModule), nil
	}
	return c.eval(c.bytes(0), snippetFile, evalAsync), nil
}

func startCall(c *nativeCall) (any, error) {
	call := executor.Call{Op: c.text(0), Args: c.bytes(1), Body: c.bytes(2)}
	if c.err != nil || len(call.Args)+len(call.Body) > executor.MaxCallBytes {
		return nil, fmt.Errorf("the request is over the limit of %d MiB", executor.MaxCallBytes>>20)
	}
	return integer(int(c.in.StartCall(call))), nil
}

func seed(c *nativeCall) (any, error) {
	data := make([]byte, seedBytes)
	c.in.Random(data)
	return data, nil
}

func random(c *nativeCall) (any, error) {
	data := make([]byte, min(max(c.int(0), 0), maxRandomBytes))
	c.Random(data)
	return data, nil
}
