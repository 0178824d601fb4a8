package manifest_test

func forwardFaults() []faultCase {
	const w, to = "kody.webhooks[0]", `"name":"a","url":"https://a.example.com/x"`
	webhook := func(fields, path, says string) faultCase {
		return faultCase{withWebhooks(`{"name":"w",` + fields + `}`), w + "." + path, says}
	}
	destination := func(fields, path, says string) faultCase {
		return webhook(`"forward":[{`+fields+`}]`, "forward[0]."+path, says)
	}
	return []faultCase{
		webhook(`"forward":[]`, "forward", "is empty"),
		webhook(`"forward":[{`+to+`}],"responseMode":"sync"`, "forward", `needs "responseMode": "ack"`),
		webhook(`"forward":[{`+to+`}],"inputMode":"params"`, "inputMode", "is for an export"),
		webhook(`"forward":[{`+to+`}],"retry":{"maxAttempts":2}`, "retry", "is for an export"),
		webhook(`"forward":[{`+to+`},{`+to+`}]`, "forward[1].name", "already the name"),
		destination(`"name":"a"`, "url", "is required"),
		destination(to+`,"pull":true`, "url", "keep one"),
		destination(`"name":"a","url":"a.example.com"`, "url", "a URL"),
		destination(`"name":"a","url":"https://me:pw@a.example.com"`, "url", "user or password"),
		destination(`"name":"a","url":"https://{{secret:x}}.example.com"`, "url", "no valid host"),
		destination(to+`,"when":{"ref":["a"]}`, "when.ref", "must name a place"),
		destination(to+`,"when":{"field:ref":["a"]}`, `when["field:ref"]`, "must name a place"),
		destination(to+`,"when":{"field:/ref":[]}`, `when["field:/ref"]`, "from 1 to 64"),
		destination(to+`,"when":{"field:/ref":[{}]}`, `when["field:/ref"]`, "not an object"),
		destination(to+`,"headers":{"Host":"b"}`, "headers.Host", "set by the server"),
		destination(to+`,"headers":{"A":"1","a":"2"}`, "headers.a", "twice"),
		destination(to+`,"headers":{"a":"1\r\nb: 2"}`, "headers.a", "printable ASCII"),
		destination(to+`,"headers":{"a":"{{ secret:x }}"}`, "headers.a", "{{secret:NAME}}"),
		destination(`"name":"a","pull":true,"headers":{"a":"{{secret:x}}"}`, "headers.a", "a listener has none"),
	}
}
