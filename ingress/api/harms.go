package api

import "github.com/hookwell/hookwell/ingress/control"

// ListHarms says what a change would stop, and changes nothing.
var ListHarms = operation("harms.list", func(c *control.Control) *control.Control { return c }, (*control.Control).Harms)
