package api

import (
	"errors"
	"log/slog"
	"net/http"

	"github.com/go-json-experiment/json"

	"github.com/hookwell/hookwell/domain"
	"github.com/hookwell/hookwell/ingress/control"
)

// apiHeader tells the API's refusals from those of ingress, which have the same form.
const apiHeader = "Hookwell-Api"

// Authenticator says who made a request.
type Authenticator func(*http.Request) (control.Caller, error)

// StatusOf maps an error of control's to HTTP.
func StatusOf(err error) int {
	return map[domain.Code]int{
		domain.CodeInvalid:      http.StatusBadRequest,
		domain.CodeUnauthorized: http.StatusUnauthorized,
		domain.CodeForbidden:    http.StatusForbidden,
		domain.CodeNotFound:     http.StatusNotFound,
		domain.CodeConflict:     http.StatusConflict,
		domain.CodeUnavailable:  http.StatusServiceUnavailable,
		domain.CodeInternal:     http.StatusInternalServerError,
	}[domain.CodeOf(err)]
}

// Handler serves every path under Prefix.
func Handler(c *control.Control, authenticate Authenticator, logger *slog.Logger) http.Handler {
	routes := map[string]Route{}
	for _, route := range Operations() {
		routes[Prefix+route.Name()] = route
	}
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		caller, err := authenticate(r)
		switch route := routes[r.URL.Path]; {
		case err != nil:
		case route == nil || r.Method != http.MethodPost:
			err = domain.NotFound("there is no such operation: each is a POST to %s<name>", Prefix)
		default:
			if err = checkRoute(caller, route); err == nil {
				err = route.serve(w, r, c, caller)
			}
		}
		if broken, is := errors.AsType[*brokenStream](err); is {
			broken.report(w, logger)
		} else if err != nil {
			WriteError(w, err, logger)
		}
	})
}

type errorBody struct {
	OK    bool          `json:"ok"`
	Error *domain.Error `json:"error"`
}

// WriteError answers with an error of control's.
func WriteError(w http.ResponseWriter, err error, logger *slog.Logger) {
	if domain.CodeOf(err) == domain.CodeUnauthorized {
		w.Header().Set("WWW-Authenticate", "Bearer")
	}
	writeJSON(w, StatusOf(err), errorBody{Error: control.Explain(err, logger)})
}

func writeJSON(w http.ResponseWriter, status int, value any) {
	writeHeader(w, status, "application/json")
	_ = json.MarshalWrite(w, value, domain.AnyJSON) // fails only when the client has gone
}

func writeHeader(w http.ResponseWriter, status int, contentType string) {
	w.Header().Set("Content-Type", contentType)
	w.Header().Set("Cache-Control", "no-store")
	w.Header().Set(apiHeader, "1")
	w.Header().Set("X-Content-Type-Options", "nosniff")
	w.WriteHeader(status)
}
