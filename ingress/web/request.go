package web

import (
	"bytes"
	"context"
	"crypto/rand"
	"fmt"
	"net/http"
	"net/url"
	"strconv"
	"strings"

	"github.com/hookwell/hookwell/domain"
	"github.com/hookwell/hookwell/ingress/api"
	"github.com/hookwell/hookwell/ingress/control"
)

// request is what a handler has. caller is set if signedIn, which it is on every route that is not public.
type request struct {
	*http.Request
	*site
	route    Route
	w        http.ResponseWriter
	ctx      context.Context
	caller   control.Caller
	signedIn bool
	answer   answer
}

// view is what a template gets.
type view struct {
	Account *domain.Account
	// Every form sends these back: the session's token, this rendering's random value, and this page's address.
	CSRF, Once, From string
	Origin           string
	Flash            flash
	Data             any
	url              *url.URL
	request          *request
}

// Link returns this page's address with parameters, given as names and values in turn, changed. An empty value
// removes one.
func (v view) Link(changes ...any) string {
	query := v.url.Query()
	for i := 0; i < len(changes); i += 2 {
		query.Set(fmt.Sprint(changes[i]), fmt.Sprint(changes[i+1]))
	}
	for name := range query {
		if query.Get(name) == "" {
			delete(query, name)
		}
	}
	return (&url.URL{Path: v.url.Path, RawQuery: query.Encode()}).String()
}

// After returns the address of the page that follows a cursor.
func (v view) After(cursor string) string { return v.Link("cursor", cursor) }

// Param returns a parameter of this page's address.
func (v view) Param(name string) string { return v.url.Query().Get(name) }

// Under reports whether this page's path begins with any of the prefixes.
func (v view) Under(prefixes ...string) bool {
	for _, prefix := range prefixes {
		if strings.HasPrefix(v.url.Path, prefix) {
			return true
		}
	}
	return false
}

func (r *request) show(page string, data any) error { return r.render(http.StatusOK, page, data) }

func (r *request) render(status int, page string, data any) error {
	v := view{
		Account: r.caller.Account, CSRF: r.sessions.GetString(r.ctx, csrfKey), Once: rand.Text(), From: r.URL.RequestURI(),
		Origin: r.Origin.String(), Flash: r.takeFlash(), Data: data, url: r.URL, request: r,
	}
	if r.Method == http.MethodPost {
		v.From = r.from()
	}
	var html bytes.Buffer
	if err := r.templates[page].Execute(&html, v); err != nil {
		return err
	}
	if v.Flash.Refusal != nil {
		if err := v.Flash.Refusal.refill(&html); err != nil {
			return err
		}
	}
	r.w.Header().Set("Content-Type", "text/html; charset=utf-8")
	if r.Method == http.MethodPost {
		r.answer.status, r.answer.page, r.answer.data, r.answer.header = status, page, data, r.w.Header().Clone()
	}
	r.w.WriteHeader(status)
	_, _ = r.w.Write(showHidden(html.Bytes())) // fails only when the client has gone
	return nil
}

func (r *request) explain(err error) string { return control.Explain(err, r.Logger).Message }

// fail shows an error that a handler has returned: at the form if there is one, and otherwise as a page.
func (r *request) fail(cause error) {
	if from := r.from(); from != "" && r.signedIn {
		_ = r.refuse(cause, from)
		return
	}
	if f := r.takeFlash(); f.Refusal != nil && r.URL.Path != r.listAbove() {
		// The form's own page has gone, with what it was about.
		r.putFlash(r.listAbove(), f)
		_ = r.redirect(r.listAbove() + "#" + refusalID)
		return
	}
	status := api.StatusOf(cause)
	message, link := r.withRemedy(r.explain(cause))
	data := map[string]any{"Status": status, "Title": http.StatusText(status), "Message": message, "Remedy": link}
	if err := r.render(status, "error", data); err != nil {
		http.Error(r.w, r.explain(err), http.StatusInternalServerError)
	}
}

// listAbove returns the path of the list that leads to this page.
func (r *request) listAbove() string {
	if r.PathValue("package") != "" {
		return packagesPath
	}
	return homePath
}

func (r *request) redirect(to string) error {
	r.answer.location = to
	http.Redirect(r.w, r.Request, to, http.StatusSeeOther)
	return nil
}

// finish ends a form by sending the browser to a page that shows the flash, so that a reload repeats nothing.
// After an error, it sends the browser back to the form.
func (r *request) finish(err error, page string, success flash) error {
	if err != nil {
		return r.refuse(err, r.back(page))
	}
	r.putFlash(page, success)
	return r.redirect(page)
}

// field returns a field of the form, without the spaces that come with pasting.
func (r *request) field(name string) string { return strings.TrimSpace(r.PostFormValue(name)) }

// pager places one page in a list.
type pager struct{ Page, Size, Total int }

func (p pager) First() int    { return (p.Page-1)*p.Size + 1 }
func (p pager) Last() int     { return min(p.Page*p.Size, p.Total) }
func (p pager) Previous() int { return p.Page - 1 }
func (p pager) Next() int     { return p.Page + 1 }

func (r *request) pageNumber() int {
	number, _ := strconv.Atoi(r.FormValue("page")) // anything else is the first
	return number
}

// paged is the page of a list that a request asks for.
type paged[T any] struct {
	Items []T
	Pager pager
}

func pageOf[T any](r *request, all []T) paged[T] {
	p := pager{control.PageWithin(r.pageNumber(), control.DefaultPageSize, len(all)), control.DefaultPageSize, len(all)}
	return paged[T]{all[p.First()-1 : p.Last()], p}
}
