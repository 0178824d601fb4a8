package gate_test

import (
	"bytes"
	"io"
	"net"
	"testing"
	"time"

	"github.com/hookwell/hookwell/domain/testkit"
	"github.com/hookwell/hookwell/ingress/gate"
)

func listen(t *testing.T, limit int) *gate.Listener {
	listener, err := gate.Listen(nil, "127.0.0.1:0", limit)
	testkit.OK(t, err)
	t.Cleanup(func() { listener.Close() })
	return listener
}

func connect(t *testing.T, listener *gate.Listener) (peer net.Conn, conn *gate.Conn) {
	peer = send(t, listener, "")
	conn, err := listener.AcceptConn()
	testkit.OK(t, err)
	t.Cleanup(func() { conn.Close() })
	return peer, conn
}

func TestWatchingForAHangUpLosesNothingThatIsSentMeanwhile(t *testing.T) {
	peer, conn := connect(t, listen(t, 2))
	// The last is more than is read ahead.
	for _, size := range []int{10, 40 << 10} {
		sent := bytes.Repeat([]byte("0123456789"), size/10)
		testkit.OK(t, conn.SetReadDeadline(time.Now())) // as is left from reading a request
		ctx, stop := conn.UntilHangUp()
		_, err := peer.Write(sent)
		testkit.OK(t, err)
		time.Sleep(200 * time.Millisecond)
		if ctx.Err() != nil {
			t.Fatal("a peer that is still there has hung up")
		}
		stop()
		got := make([]byte, len(sent))
		testkit.OK(t, conn.SetReadDeadline(time.Now().Add(long)))
		if _, err := io.ReadFull(conn, got); err != nil || !bytes.Equal(got, sent) {
			t.Fatalf("what was sent early did not arrive whole: %v", err)
		}
	}
	ctx, stop := conn.UntilHangUp()
	defer stop()
	peer.Close()
	testkit.Eventually(t, "the hang-up is noticed", func() bool { return ctx.Err() != nil })
}

func TestAnswersThatNobodyReadsDoNotPileUp(t *testing.T) {
	const peers = 140
	listener, answer := listen(t, 1000), make([]byte, 1<<20)
	for range peers {
		peer, conn := connect(t, listener)
		testkit.OK(t, peer.(*net.TCPConn).SetReadBuffer(4096))
		testkit.OK(t, conn.Conn.(*net.TCPConn).SetWriteBuffer(4096))
		go conn.Write(answer) //nolint:errcheck // it ends when the connection is closed
	}
	_, newcomer := connect(t, listener)
	testkit.Eventually(t, "some of them have been shed", func() bool {
		_, err := newcomer.Write([]byte("x"))
		testkit.OK(t, err)
		return listener.Shed() >= peers-128
	})
}

func TestOneAccountsSlowBodiesLeaveMemoryForAnother(t *testing.T) {
	listener, bodies := listen(t, 100), gate.NewBodies(func() int { return 2 })
	begun := make(chan *gate.Conn, 40)
	for range cap(begun) {
		_, conn := connect(t, listener)
		go func() {
			if conn.BeginLargeBody(bodies, "slow", 16<<20) == nil {
				begun <- conn
			}
		}()
	}
	testkit.Eventually(t, "half of the memory is taken", func() bool { return len(begun) >= 8 })
	_, conn := connect(t, listener)
	testkit.OK(t, conn.BeginLargeBody(bodies, "other", 16<<20))
	if len(begun) != 8 {
		t.Errorf("one account has memory for %d bodies of 16 MiB", len(begun))
	}
}
