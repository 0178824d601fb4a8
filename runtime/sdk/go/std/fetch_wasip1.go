package std

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"runtime"
	"slices"
	"strconv"
	"strings"

	"github.com/hookwell/hookwell/runtime/sdk/go/internal/bridge"
)

type fetchArgs struct {
	Method   string      `json:"method"`
	URL      string      `json:"url"`
	Headers  [][2]string `json:"headers"`
	Redirect string      `json:"redirect"`
}

type fetchAnswer struct {
	Status  int         `json:"status"`
	Headers [][2]string `json:"headers"`
}

// fetch has the host make a request.
func fetch(request *http.Request, url string) (*http.Response, error) {
	body, err := bodyOf(request)
	ctx := request.Context()
	switch {
	case err != nil:
		return nil, err
	case ctx.Err() != nil:
		return nil, context.Cause(ctx)
	case bridge.Call == nil:
		return nil, errors.New("requests cannot be made while the module starts: make them in the handler")
	}
	// http.Client follows redirects by its own rules.
	args, _ := json.Marshal(fetchArgs{request.Method, url, pairsOf(request.Header), "manual"}) // Strings always encode.
	meta, body, err := bridge.Call(ctx.Done(), "fetch", args, body)
	if errors.Is(err, bridge.ErrAbandoned) {
		runtime.Gosched() // http.Client has a timer of its own, by which it tells that its Timeout was the cause.
		return nil, context.Cause(ctx)
	}
	var answer fetchAnswer
	if err == nil {
		err = json.Unmarshal(meta, &answer)
	}
	if err != nil {
		return nil, err
	}
	return responseTo(request, answer, body), nil
}

func bodyOf(request *http.Request) ([]byte, error) {
	if request.Body == nil {
		return nil, nil
	}
	defer request.Body.Close()
	body, err := io.ReadAll(request.Body)
	if err == nil && request.ContentLength > 0 && request.ContentLength != int64(len(body)) {
		err = fmt.Errorf("the request's ContentLength is %d, and its body has %d bytes", request.ContentLength, len(body))
	}
	return body, err
}

// pairsOf returns the headers that net/http would send. They are sorted, so that a rerun makes the same call.
func pairsOf(header http.Header) (pairs [][2]string) {
	const userAgent = "User-Agent"
	if _, named := header[userAgent]; !named {
		pairs = append(pairs, [2]string{userAgent, "Go-http-client/1.1"})
	}
	for _, name := range slices.Sorted(maps.Keys(header)) {
		for _, value := range header[name] {
			if value != "" || name != userAgent {
				pairs = append(pairs, [2]string{name, strings.Trim(value, " \t")})
			}
		}
	}
	return pairs
}

func responseTo(request *http.Request, answer fetchAnswer, body []byte) *http.Response {
	response := &http.Response{
		Status: strconv.Itoa(answer.Status) + " " + http.StatusText(answer.Status), StatusCode: answer.Status,
		Proto: "HTTP/1.1", ProtoMajor: 1, ProtoMinor: 1, Header: make(http.Header, len(answer.Headers)+1),
		Request: request, ContentLength: int64(len(body)), Body: http.NoBody,
	}
	for _, header := range answer.Headers {
		response.Header.Add(header[0], header[1])
	}
	if request.Method == http.MethodHead { // Its length is that of the body that was left out.
		response.ContentLength, _ = strconv.ParseInt(response.Header.Get("Content-Length"), 10, 64)
	} else if len(body) > 0 {
		response.Body = io.NopCloser(bytes.NewReader(body))
		response.Header.Set("Content-Length", strconv.Itoa(len(body)))
	}
	return response
}
