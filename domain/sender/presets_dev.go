package sender

// developerPresets are code hosts, builders and monitors.
func developerPresets() map[string]preset {
	gitlabSigned := standardWebhooks("webhook", "webhook").schemes[0]
	gitlabSigned.key.prefixOptional = false // so that a secret token is never taken for a signing token
	grafanaSignature := header("x-grafana-alerting-signature", "x-grafana-alert-signature")
	grafanaTime := header("x-grafana-alerting-timestamp", "x-grafana-alerting-signature-timestamp")

	return map[string]preset{
		"bitbucket": {
			schemes: []scheme{overBody(hmacSHA256, "sha256=", hexText, "x-hub-signature")},
			id:      header("x-request-uuid"),
			headers: []string{"x-event-key", "x-hook-uuid", "x-attempt-number"},
			typical: map[string]string{"x-event-key": "repo:push"}, sendsOnce: true,
			secretFrom: fromOwner,
		},
		"buildkite": {
			schemes: []scheme{
				stamped("x-buildkite-signature", "timestamp=", "signature="),
				{algorithm: token, signature: header("x-buildkite-token")},
			},
			headers:   []string{"x-buildkite-event"},
			typical:   map[string]string{"x-buildkite-event": "build.finished"},
			sendsOnce: true, secretFrom: fromOwner,
		},
		"circleci": {
			schemes: []scheme{overBody(hmacSHA256, "v1=", hexText, "circleci-signature")},
			id:      field("/id"), secretFrom: fromOwner,
			headers: []string{"circleci-event-type"},
			typical: map[string]string{"circleci-event-type": "workflow-completed"},
		},
		"gitea": {
			schemes: []scheme{{
				algorithm: hmacSHA256, encoding: hexText, payload: signs("{body}"), quirk: quirk{views: giteaViews},
				signature: header("x-gitea-signature", "x-forgejo-signature", "x-gogs-signature"),
			}},
			id:        header("x-gitea-delivery", "x-forgejo-delivery", "x-gogs-delivery"),
			headers:   []string{"x-gitea-*", "x-forgejo-*", "x-gogs-*"},
			typical:   map[string]string{"x-gitea-event": "push"},
			sendsOnce: true, largestBody: LargestBodyBytes,
			secretFrom: fromOwner,
		},
		"github": {
			schemes:   []scheme{overBody(hmacSHA256, "sha256=", hexText, "x-hub-signature-256")},
			id:        header("x-github-delivery"),
			headers:   []string{"x-github-*"},
			typical:   map[string]string{"x-github-event": "push"},
			sendsOnce: true, largestBody: LargestBodyBytes,
			secretFrom: fromOwner,
		},
		"gitlab": {
			schemes:   []scheme{gitlabSigned, {algorithm: token, signature: header("x-gitlab-token")}},
			id:        header("webhook-id", "idempotency-key"),
			headers:   []string{"x-gitlab-event", "x-gitlab-event-uuid", "x-gitlab-instance", "x-gitlab-webhook-uuid"},
			typical:   map[string]string{"x-gitlab-event": "Push Hook"},
			sendsOnce: true, largestBody: LargestBodyBytes,
			secretFrom: fromOwner,
		},
		"grafana": {
			// The owner names the timestamp's header, and without one only the body is signed.
			schemes: []scheme{{
				algorithm: hmacSHA256, signature: grafanaSignature, encoding: hexText,
				payload:   signs("{timestamp}:{body}"),
				timestamp: timestamp{source: grafanaTime, format: unixSeconds, tolerance: usual}, onlyWith: grafanaTime,
			}, {
				algorithm: hmacSHA256, signature: grafanaSignature, encoding: hexText, payload: signs("{body}"),
			}},
			sendsOnce: true, secretFrom: fromOwner,
		},
		"netlify": {
			// No id: the body's is the deploy's, which has several events.
			schemes: []scheme{{
				algorithm: jsonWebToken, signature: header("x-webhook-signature"),
				jwt: &jwtRules{issuers: []string{"netlify"}, bodyDigest: "sha256"},
			}},
			headers:   []string{"x-netlify-event"},
			typical:   map[string]string{"x-netlify-event": "deploy_created"},
			sendsOnce: true, secretFrom: fromOwner,
		},
		"pagerduty": {
			schemes: []scheme{overBody(hmacSHA256, "v1=", hexText, "x-pagerduty-signature")},
			id:      header("x-webhook-id"),
			headers: []string{"x-webhook-subscription"},
		},
		"sentry": {
			// No id: request-id is new on each attempt.
			schemes:   []scheme{overBody(hmacSHA256, "", hexText, "sentry-hook-signature")},
			headers:   []string{"request-id"},
			typical:   map[string]string{"sentry-hook-resource": "issue"},
			sendsOnce: true, largestBody: LargestBodyBytes,
		},
		"vercel": {
			schemes: []scheme{overBody(hmacSHA1, "", hexText, "x-vercel-signature")},
			id:      field("/id"),
		},
	}
}
