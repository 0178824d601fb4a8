package delivery

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"math/rand/v2"
	"strings"
	"time"

	"github.com/hookwell/hookwell/domain"
	"github.com/hookwell/hookwell/domain/manifest"
	"github.com/hookwell/hookwell/domain/sender"
	"github.com/hookwell/hookwell/eventstore"
	"github.com/hookwell/hookwell/runtime/delivery/dispatch"
	"github.com/hookwell/hookwell/runtime/hostcall/fetch"
)

// forwarding is what an attempt has besides, if it is at a forward.
type forwarding struct {
	// status is the destination's answer, if it gave one, and retryAfter the wait that it asked for.
	status     int
	retryAfter time.Duration
	retryAt    time.Time
	noRetry    domain.NoRetry
	signedWith []domain.SecretUse
	// released says that the next of its queue does not wait for its outcome.
	released bool
}

// forwardPolicy sends one delivery at a time unless the manifest says more, and always to a destination that is down.
// The deliveries of one that has lost its declaration end at once.
func (s *Service) forwardPolicy(queue dispatch.Queue) dispatch.Policy {
	_, webhook := s.live(queue.Package, queue.Webhook)
	destination := webhook.Destination(queue.Destination)
	if destination == nil {
		return dispatch.Policy{}
	}
	policy := dispatch.Policy{
		Concurrency: max(destination.Concurrency, 1), Passing: destination.Concurrency != 1,
		Closed: destination.Pull && s.listeners.count(queue) == 0,
	}
	if policy.Concurrency > 1 && s.destinations.isDown(queue) {
		policy.Concurrency = 1
	}
	return policy
}

// forward makes an attempt at a forward, as the live version declares its destination, and records how that ended. An
// error is the host's fault, or errListenerLeft.
func (s *Service) forward(ctx context.Context, queue dispatch.Queue, job dispatch.Job) (next dispatch.Next, err error) {
	a, err := s.read(queue, job)
	if err != nil {
		return next, err
	}
	a.effects, a.forwarding = fetch.NewEffects(nil), &forwarding{}
	if err := s.begin(a, queue); err != nil {
		return next, err
	}
	release, webhook := s.live(queue.Package, queue.Webhook)
	switch destination := webhook.Destination(queue.Destination); {
	case release == nil:
		a.outcome.Failure = domain.FailurePackageRemoved
	case a.payload == nil:
		s.Logger.Error("cannot read a queued delivery", "delivery", s.Store.Log.DeliveryID(a.Delivery), "error", eventstore.ErrDamagedBody)
		a.outcome.Failure = domain.FailureUnreadable
	case destination == nil:
		// The version that it was queued for says how long its body waits for the destination to come back.
		_, a.webhook, _ = s.declarationAt(a.Target, "", a.Version)
		a.fail(domain.FailureDestinationRemoved, "version %d has no destination %s", release.Version, queue.Destination)
		a.forwarding.noRetry = domain.NoRetryLastingFault
	default:
		a.webhook, a.Version, a.liveAtStart = webhook, release.Version, release.Version
		if next, err = s.sendAndPlan(ctx, a, queue, destination); err != nil {
			s.logInterrupted(a)
			return next, err
		}
	}
	if err := s.Store.Disk.WaitWhilePaused(ctx); err != nil {
		s.logInterrupted(a)
		return next, err
	}
	finished, err := s.finish(a)
	if next.Again = finished.RetryAt; finished.RetryAt.Before(a.forwarding.retryAt) {
		next.Pause = time.Time{} // a publish has come meanwhile, and may have the fix
	}
	return next, err
}

// sendAndPlan sends a delivery, and decides what follows for it and for its queue.
func (s *Service) sendAndPlan(
	ctx context.Context, a *attempt, queue dispatch.Queue, destination *manifest.Destination,
) (next dispatch.Next, err error) {
	since, expired := s.destinations.spanOf(queue, a.Entry, s.Store.Now())
	if expired {
		a.fail(domain.FailureUnreachable, "it was not sent, since %s has been down for 3 days", destination.Name)
		a.forwarding.noRetry = domain.NoRetrySpanOver
		return next, nil
	}
	began := time.Now()
	if err := s.send(ctx, a, queue, destination); err != nil {
		return next, err
	}
	a.outcome.Duration = time.Since(began)
	inOrder := destination.Concurrency == 1
	if a.outcome.Failure == "" {
		// Unless order needs it, the next delivery does not wait for the disk. A crash may then repeat both.
		if next.Recovered = s.noteTaken(queue, a.Delivery); !next.Recovered && !inOrder {
			a.forwarding.released = true
			s.scheduler.Release(queue, a.Delivery)
		}
		return next, nil
	}
	a.Failures, a.FailingSince = a.Failures+1, since
	plan := s.noteRefused(queue, a.outcome.Detail, domain.FailedForward{
		Delivery: a.Delivery, Failure: a.outcome.Failure, Status: a.forwarding.status, RetryAfter: a.forwarding.retryAfter,
		Failures: a.Failures, Since: since, Passed: a.Passed, InOrder: inOrder,
	}, rand.Float64())
	if a.Passed, a.forwarding.retryAt = plan.Passed, plan.RetryAt; plan.RetryAt.IsZero() {
		a.forwarding.noRetry = domain.NoRetrySpanOver
	}
	return dispatch.Next{Pause: plan.Pause, Passed: plan.Passed}, nil
}

// send hands a delivery to its destination, and notes in the attempt what came of that.
func (s *Service) send(ctx context.Context, a *attempt, queue dispatch.Queue, destination *manifest.Destination) error {
	payload := domain.DecodePayload(a.payload)
	request := payload.Relayed()
	request.Identify(s.Store.Log.DeliveryID(a.Delivery), a.Attempt)
	if destination.SigningSecretName != "" {
		if err := s.sign(a, &request, destination.SigningSecretName); err != nil {
			a.fail(domain.FailureNotAllowed, "%v", err)
			return nil
		}
	}
	var answer domain.Answer
	if destination.Pull {
		maps.Copy(request.Headers, destination.Headers)
		var err error
		offer := Offer{ID: s.Store.Log.DeliveryID(a.Delivery), Attempt: a.Attempt, Relayed: request}
		if answer, err = s.listeners.offer(ctx, queue, offer); err != nil {
			return err
		}
	} else {
		granted := grants{s.Projections.Catalog, a.Account, a.Target.Package}
		answer = s.Calls.Forward(ctx, s.Store.Sharer(a.Account), a.Target.Package, granted, a.effects, destination, request)
	}
	if a.outcome.Failure, a.outcome.Detail = answer.Failure(); a.outcome.Failure != "" && ctx.Err() != nil {
		return ctx.Err()
	}
	a.forwarding.status, a.forwarding.retryAfter = answer.Status, answer.RetryAfter()
	// The body as sent may quote the webhook's URL, and an answer may echo it. Agents read logs.
	if payload.Sent == nil {
		a.outcome.Logs = []byte(answer.Output)
	}
	return nil
}

// standardWebhooks only signs, with a value that it is given. The preset is not valid without some secret's name.
var standardWebhooks = sender.New(sender.Declaration{
	Verification: &sender.Verification{Type: "standard-webhooks", SecretName: "signing"},
})

// sign adds the headers of Standard Webhooks. While a secret is being replaced, both of its values sign.
func (s *Service) sign(a *attempt, request *domain.Relayed, secretName string) error {
	secret, now := s.Projections.Catalog.Secret(a.Account, secretName), s.Store.Now()
	if secret == nil {
		return fmt.Errorf("the secret %s is not set: hookwell secret generate %[1]s", secretName)
	}
	// A position alone would come again on another server, or after a restore, and receivers drop an id that they know.
	id := "msg_" + s.Store.Vault.Digest("forward", fmt.Appendf(nil, "%d %d", a.Delivery, a.ReceivedAt.UnixMilli()))
	var signatures []string
	for i, revision := range secret.ValidRevisions(now) {
		value, found, err := s.Projections.Catalog.SecretValue(revision)
		signed := sender.Request{Body: request.Body}
		if usable := found && err == nil && standardWebhooks.Sign(&signed, value, id, now) == nil; usable {
			signatures = append(signatures, signed.Header[signatureHeader])
			maps.Copy(request.Headers, signed.Header)
			a.forwarding.signedWith = append(a.forwarding.signedWith, domain.SecretUse{Name: secretName, Revision: revision})
		} else if i == 0 {
			return cmp.Or(err, fmt.Errorf(
				"the secret %s is not a key in base64, such as whsec_…: hookwell secret generate %[1]s", secretName))
		}
	}
	request.Headers[signatureHeader] = strings.Join(signatures, " ")
	return nil
}

const signatureHeader = "webhook-signature"
