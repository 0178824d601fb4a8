package fleet

import (
	"crypto/rand"
	"testing"

	"github.com/hookwell/hookwell/domain/testkit"
)

func TestOnlyTheTrueServerReadsAHelloOrWritesAWelcome(t *testing.T) {
	secret := []byte(rand.Text() + rand.Text())
	token, err := WorkerToken("hwt_token", secret)
	testkit.OK(t, err)
	pinned, err := serverKeyIn(token)
	testkit.OK(t, err)
	server, err := kem().DeriveKeyPair(secret)
	testkit.OK(t, err)
	impostor, err := kem().GenerateKey()
	testkit.OK(t, err)

	sealed, err := sealTo(pinned, helloLabel, hello{Token: token})
	testkit.OK(t, err)
	if h, ok := openWith[hello](server, helloLabel, sealed); !ok || h.Token != token {
		t.Error("the server cannot read a hello")
	}
	if _, ok := openWith[hello](impostor, helloLabel, sealed); ok {
		t.Error("another key reads a hello")
	}

	// Even with the worker's public key, a welcome takes the challenge.
	worker, err := kem().GenerateKey()
	testkit.OK(t, err)
	sealed, err = sealTo(worker.PublicKey(), welcomeLabel+"a guess", newWelcome(0))
	testkit.OK(t, err)
	if _, ok := openWith[welcome](worker, welcomeLabel+rand.Text(), sealed); ok {
		t.Error("a welcome without the challenge was taken")
	}
}
