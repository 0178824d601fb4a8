package main

import (
	"bytes"
	"net"
	"sync/atomic"

	"github.com/valyala/fasthttp"
)

// service stands in for all that handlers call. It answers at once, so that it takes little of the machine.
type service struct {
	net.Listener
	requests atomic.Int64
}

var serviceAnswers = map[string]string{
	"/events": `{"id":"evt_1","accepted":true}`,
	"/v1/customers/": `{"id":"cus_Example","object":"customer","address":null,"balance":0,"created":1793700000,"currency":"usd",
		"delinquent":false,"email":"billing@example.com","invoice_settings":{"custom_fields":null,"footer":null},"livemode":false,
		"metadata":{"last_invoice":"EX-0042","seats":"6"},"name":"Example Customer","preferred_locales":[],"tax_exempt":"none"}`,
	"/repos/": `{"id":1001,"node_id":"IC_Example","html_url":"https://github.com/example/widgets/pull/42#issuecomment-1001",
		"body":"Thanks","user":{"login":"example-bot","id":2,"type":"Bot"},"created_at":"2026-11-03T09:20:01Z"}`,
}

func startService() (*service, error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return nil, err
	}
	s := &service{Listener: listener}
	go fasthttp.Serve(listener, s.answer) //nolint:errcheck // It ends when the listener is closed.
	return s, nil
}

func (s *service) url() string { return "http://" + s.Addr().String() }

func (s *service) answer(request *fasthttp.RequestCtx) {
	for prefix, answer := range serviceAnswers {
		if bytes.HasPrefix(request.Path(), []byte(prefix)) && len(request.PostBody()) > 0 {
			s.requests.Add(1)
			request.SuccessString("application/json", answer)
			return
		}
	}
	request.NotFound()
}
