package fleet_test

import (
	"crypto/ed25519"
	"crypto/rand"
	"crypto/x509"
	"encoding/base64"
	"encoding/pem"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/nats-io/nkeys"

	"github.com/hookwell/hookwell/domain/testkit"
	"github.com/hookwell/hookwell/runtime/executor/fleet"
	"github.com/hookwell/hookwell/runtime/executor/fleet/fleettest"
)

func file(t *testing.T, content []byte) string {
	path := filepath.Join(t.TempDir(), "file")
	testkit.OK(t, os.WriteFile(path, content, 0o600))
	return path
}

// certificate is its own authority, and serves both ends.
func certificate(t *testing.T) (cert, key string) {
	public, private, _ := ed25519.GenerateKey(nil)
	template := &x509.Certificate{IsCA: true, BasicConstraintsValid: true, NotAfter: time.Now().Add(time.Hour), IPAddresses: []net.IP{{127, 0, 0, 1}}}
	template.Subject.CommonName = "test"
	signed, err := x509.CreateCertificate(rand.Reader, template, template, public, private)
	testkit.OK(t, err)
	secret, err := x509.MarshalPKCS8PrivateKey(private)
	testkit.OK(t, err)
	return file(t, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: signed})), file(t, pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: secret}))
}

// expectOnly checks that a server and a worker meet with the right settings, and that each wrong one is named.
func expectOnly(t *testing.T, right fleet.NATS, wrong map[string]fleet.NATS) {
	f, config := startFleet(t, right, nil)
	startWorker(t, config)
	awaitWorker(t, f)
	for cause, via := range wrong {
		f, _ := startFleet(t, via, nil)
		testkit.Eventually(t, "the trouble is "+cause, func() bool { return strings.Contains(strings.ToLower(f.Status().Trouble), cause) })
	}
}

func TestTLSAndPassword(t *testing.T) {
	t.Parallel()
	cert, key := certificate(t)
	url := fleettest.StartNATS(t, "--tlsverify", "--tlscert", cert, "--tlskey", key, "--tlscacert", cert, "--user", "hookwell", "--pass", "right").URL
	login := func(password string) string { return strings.Replace(url, "://", "://hookwell:"+password+"@", 1) }
	expectOnly(t, fleet.NATS{URL: login("right"), CA: cert, Cert: cert, Key: key}, map[string]fleet.NATS{
		"authorization violation": {URL: login("wrong"), CA: cert, Cert: cert, Key: key},
		"certificate":             {URL: login("right"), Cert: cert, Key: key},
	})
	for _, via := range []fleet.NATS{{URL: url, Cert: cert}, {URL: url, CA: key}, {URL: url, Credentials: cert + ".missing"}, {URL: "nats://[bad"}} {
		if _, err := fleet.Start(fleet.Config{NATS: via, Secret: make([]byte, 32)}); err == nil {
			t.Errorf("%+v was accepted", via)
		}
	}
}

// issue returns a new key of one kind, its public name, and its JWT. With no issuer it signs its own.
func issue(t *testing.T, kind nkeys.PrefixByte, issuer nkeys.KeyPair, claims string) (key nkeys.KeyPair, name, jwt string) {
	key, err := nkeys.CreatePair(kind)
	testkit.OK(t, err)
	if issuer == nil {
		issuer = key
	}
	name, _ = key.PublicKey()
	issuerName, _ := issuer.PublicKey()
	encode := base64.RawURLEncoding.EncodeToString
	jwt = encode([]byte(`{"typ":"JWT","alg":"ed25519-nkey"}`)) + "." + encode(fmt.Appendf(nil, `{"iss":%q,"sub":%q,"nats":{"version":2,%s}}`, issuerName, name, claims))
	signature, err := issuer.Sign([]byte(jwt))
	testkit.OK(t, err)
	return key, name, jwt + "." + encode(signature)
}

func TestCredentialsFile(t *testing.T) {
	t.Parallel()
	const unlimited = `"subs":-1,"data":-1,"payload":-1`
	operator, _, operatorJWT := issue(t, nkeys.PrefixByteOperator, nil, `"type":"operator"`)
	_, systemName, systemJWT := issue(t, nkeys.PrefixByteAccount, operator, `"type":"account","limits":{"conn":-1,`+unlimited+`}`)
	account, accountName, accountJWT := issue(t, nkeys.PrefixByteAccount, operator,
		`"type":"account","limits":{"conn":-1,"imports":-1,"exports":-1,"mem_storage":-1,"streams":-1,"consumer":-1,`+unlimited+`}`)
	user, _, userJWT := issue(t, nkeys.PrefixByteUser, account, `"type":"user",`+unlimited)
	seed, _ := user.Seed()
	credentials := file(t, fmt.Appendf(nil, "-----BEGIN NATS USER JWT-----\n%s\n------END NATS USER JWT------\n\n-----BEGIN USER NKEY SEED-----\n%s\n------END USER NKEY SEED------\n", userJWT, seed))
	url := fleettest.StartNATS(t, "--config", file(t, fmt.Appendf(nil, "operator: %q\nsystem_account: %s\nresolver: MEMORY\nresolver_preload: {%s: %q, %s: %q}\n",
		operatorJWT, systemName, systemName, systemJWT, accountName, accountJWT))).URL
	expectOnly(t, fleet.NATS{URL: url, Credentials: credentials}, map[string]fleet.NATS{"authorization violation": {URL: url}})
}
