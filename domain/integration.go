package domain

import "time"

// Integration is an account's OAuth grant at a provider. Its token is in the vault.
type Integration struct {
	Account string `json:"account"`
	Name    string `json:"name"`
	// API is the only address to which the token may be sent.
	API         string    `json:"api"`
	Login       string    `json:"login"`
	ConnectedAt time.Time `json:"connected_at"`
}

// Identity implements Row.
func (i *Integration) Identity() Identity {
	return Identity{"integration", i.Account + "/" + i.Name, i.Account, i.Name}
}

// IntegrationConnected records a grant, which replaces any earlier one of that name.
type IntegrationConnected struct {
	fact
	Name  string `json:"name"`
	API   string `json:"api"`
	Login string `json:"login"`
}

// IntegrationDisconnected ends a grant.
type IntegrationDisconnected struct {
	fact
	Name string `json:"name"`
}

// ApplyStarted records that a URL is about to be sent to a provider. It is durable before anything is sent.
type ApplyStarted struct {
	fact
	Target
	Generation int    `json:"generation"`
	Host       string `json:"host"`
	Repository string `json:"repository"`
	// One of Integration and TokenSecret authorises the request.
	Integration string `json:"integration,omitempty"`
	TokenSecret string `json:"token_secret,omitempty"`
	HookSecret  string `json:"hook_secret,omitempty"`
}

// ApplyFinished records the provider's answer. RemoteID is empty if it did not take the URL.
type ApplyFinished struct {
	fact
	Target
	Repository string `json:"repository"`
	HTTPStatus int    `json:"http_status,omitzero"`
	RemoteID   string `json:"remote_id,omitempty"`
}

func (c *Catalog) applyToIntegrations(e *Event) {
	switch d := e.Data.(type) {
	case *IntegrationConnected:
		put(c, &c.Integrations, &Integration{e.Account, d.Name, d.API, d.Login, e.Time})
	case *IntegrationDisconnected:
		if old := c.Integrations.Named(e.Account, d.Name); old != nil {
			remove(c, &c.Integrations, old.Identity().ID)
		}
	}
}
