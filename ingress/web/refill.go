package web

// A refused form is shown again by changing the rendered page, so that no template has to provide for it.

import (
	"bytes"
	"net/url"
	"slices"
	"strings"

	"golang.org/x/net/html"
	"golang.org/x/net/html/atom"
)

// refill moves the refusal's message, which the layout puts at the top of the page, to the form that was sent. It
// fills in that form's fields and opens its dialog. If the page no longer has the form, the message stays where it is.
func (f *refusal) refill(page *bytes.Buffer) error {
	document, err := html.Parse(page)
	if err != nil {
		return err
	}
	var message, form *html.Node
	for node := range document.Descendants() {
		if attribute(node, "id") == refusalID {
			message = node
		}
		if form == nil && node.DataAtom == atom.Form && f.cameFrom(node) {
			form = node
		}
	}
	if form != nil && message != nil {
		f.fillFields(form)
		message.Parent.RemoveChild(message)
		placeMessage(message, form)
	}
	page.Reset()
	return html.Render(page, document)
}

// cameFrom tells the form from others with the same target, as in a list's rows, by its hidden fields and its buttons.
func (f *refusal) cameFrom(form *html.Node) bool {
	hasTarget := f.isTarget(attribute(form, "action"))
	hasNamedButton, hasPressedButton := false, false
	for control := range form.Descendants() {
		name := attribute(control, "name")
		wasSent := slices.Contains(f.fields[name], attribute(control, "value"))
		switch {
		case control.DataAtom == atom.Button:
			hasTarget = hasTarget || f.isTarget(attribute(control, "formaction"))
			hasNamedButton = hasNamedButton || name != "" && f.fields.Has(name)
			hasPressedButton = hasPressedButton || wasSent
		case attribute(control, "type") == "hidden" && !changesWithThePage(name) && f.fields.Has(name) && !wasSent:
			return false
		}
	}
	return hasTarget && hasNamedButton == hasPressedButton
}

func changesWithThePage(field string) bool {
	return slices.Contains([]string{csrfKey, onceField, fromField, consentField}, field)
}

func (f *refusal) isTarget(address string) bool {
	target, err := url.Parse(address)
	return err == nil && target.Path == f.action
}

func (f *refusal) fillFields(form *html.Node) {
	for _, control := range slices.Collect(form.Descendants()) {
		name, kind := attribute(control, "name"), attribute(control, "type")
		switch {
		case kind == "checkbox" || kind == "radio":
			value := attribute(control, "value")
			setFlag(control, "checked", slices.Contains(f.fields[name], value) || value == "" && f.fields.Has(name))
		case !f.fields.Has(name) || kind == "hidden" || kind == "password":
		case control.DataAtom == atom.Input:
			setFlag(control, "value", false)
			control.Attr = append(control.Attr, html.Attribute{Key: "value", Val: f.fields.Get(name)})
		case control.DataAtom == atom.Textarea:
			control.FirstChild, control.LastChild = nil, nil
			control.AppendChild(&html.Node{Type: html.TextNode, Data: f.fields.Get(name)})
		case control.DataAtom == atom.Select:
			selectOptions(control, f.fields[name])
		}
	}
}

func selectOptions(list *html.Node, chosen []string) {
	for option := range list.Descendants() {
		if option.DataAtom != atom.Option {
			continue
		}
		value := attribute(option, "value")
		if value == "" && option.FirstChild != nil {
			value = strings.TrimSpace(option.FirstChild.Data)
		}
		setFlag(option, "selected", slices.Contains(chosen, value))
	}
}

// placeMessage puts the message under a form's heading or, for a form that is only a row of controls, after that row.
func placeMessage(message, form *html.Node) {
	for outer := range form.Ancestors() {
		if outer.DataAtom == atom.Dialog || outer.DataAtom == atom.Details {
			setFlag(outer, "open", true)
		}
	}
	isRow := form.Parent.DataAtom != atom.Dialog && !slices.Contains(strings.Fields(attribute(form, "class")), "form")
	if isRow {
		form.Parent.AppendChild(message)
		return
	}
	before := form.FirstChild
	for child := range form.ChildNodes() {
		if child.DataAtom == atom.H2 {
			before = child.NextSibling
		}
	}
	form.InsertBefore(message, before)
}

func attribute(node *html.Node, name string) string {
	for _, a := range node.Attr {
		if a.Key == name {
			return a.Val
		}
	}
	return ""
}

func setFlag(node *html.Node, name string, on bool) {
	node.Attr = slices.DeleteFunc(node.Attr, func(a html.Attribute) bool { return a.Key == name })
	if on {
		node.Attr = append(node.Attr, html.Attribute{Key: name})
	}
}
