package sandbox

import (
	"bufio"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/hookwell/hookwell/domain/testkit"
	"github.com/hookwell/hookwell/runtime/executor/sandbox/confine"
)

const strayDescriptor = 40

// probe runs in the child, on a directory of the test's, and lists what it was not denied.
func probe(dir string) []string {
	allowed := []string{}
	try := func(what string, err error) {
		if !errors.Is(err, os.ErrPermission) && !errors.Is(err, unix.EBADF) {
			allowed = append(allowed, what)
		}
	}
	second := func(_ any, err error) error { return err }
	key, cached := filepath.Join(dir, "key"), filepath.Join(dir, "code", "entry")
	try("read the key", second(os.ReadFile(key)))
	try("stat the key", second(os.Stat(key)))
	try("open the key's path", second(unix.Open(key, unix.O_PATH, 0)))
	try("truncate the key", second(unix.Open(key, unix.O_TRUNC, 0)))
	try("remove the key", unix.Unlink(key))
	try("list the directory", second(os.ReadDir(dir)))
	try("read the cache", second(os.ReadFile(cached)))
	try("write the cache", os.WriteFile(cached, nil, 0o600))
	try("read the server's status", second(os.ReadFile(filepath.Join(dir, "status"))))
	try("make a TCP socket", second(unix.Socket(unix.AF_INET, unix.SOCK_STREAM, 0)))
	try("make a UDP socket", second(unix.Socket(unix.AF_INET6, unix.SOCK_DGRAM, 0)))
	try("make a Unix socket", second(unix.Socket(unix.AF_UNIX, unix.SOCK_STREAM, 0)))
	try("signal the server", unix.Kill(0, 0))
	try("signal another's thread", unix.Tgkill(os.Getpid()+1<<22, 1<<22, 0)) // no process has so high an id
	try("fork", second(syscall.ForkExec(key, nil, nil)))
	try("exec", syscall.Exec(key, nil, nil))
	try("raise its priority", unix.Setpriority(unix.PRIO_PROCESS, 0, 0))
	try("use an inherited descriptor", second(unix.FcntlInt(strayDescriptor, unix.F_GETFD, 0)))
	return append(allowed, os.Environ()...)
}

func probeDir(t *testing.T) string {
	dir := t.TempDir()
	testkit.OK(t, errors.Join(
		os.Mkdir(filepath.Join(dir, "code"), 0o700),
		os.WriteFile(filepath.Join(dir, "code", "entry"), nil, 0o600),
		os.WriteFile(filepath.Join(dir, "key"), []byte("key"), 0o600),
		os.Symlink(fmt.Sprintf("/proc/%d/status", os.Getpid()), filepath.Join(dir, "status")),
	))
	return dir
}

func TestWithLandlockTheChildCanOnlyReadTheCache(t *testing.T) {
	if !confine.CanShareDir() {
		t.Skip("the kernel has no Landlock")
	}
	dir := probeDir(t)
	var allowed []string
	testkit.OK(t, json.Unmarshal(execute(t, start(t, Config{CacheDir: dir}), trick("probe", dir), nil, "").Result, &allowed))
	if !slices.Equal(allowed, []string{"read the cache"}) {
		t.Errorf("the child could: %q", allowed)
	}
}

// With no cache, as on a kernel without Landlock, seccomp is alone.
func TestTheChildInheritsNothingCanDoNothingAndDiesWithTheServer(t *testing.T) {
	dir := probeDir(t)
	key, err := os.Open(filepath.Join(dir, "key"))
	testkit.OK(t, err)
	defer key.Close()
	server := exec.Command(os.Args[0])
	server.Env = append(os.Environ(), beServer+"="+dir)
	server.ExtraFiles = append(make([]*os.File, strayDescriptor-3), key)
	_, err = server.StdinPipe()
	testkit.OK(t, err)
	stdout, err := server.StdoutPipe()
	testkit.OK(t, errors.Join(err, server.Start()))
	defer func() { _, _ = server.Process.Kill(), server.Wait() }()

	line, err := bufio.NewReader(stdout).ReadString('\n')
	testkit.OK(t, err)
	pid, allowed, _ := strings.Cut(strings.TrimSpace(line), " ")
	if allowed != "[]" {
		t.Errorf("the child could: %s", allowed)
	}
	testkit.OK(t, server.Process.Kill())
	testkit.Eventually(t, "the child has ended", func() bool {
		status, err := os.ReadFile("/proc/" + pid + "/status")
		return err != nil || strings.Contains(string(status), "zombie")
	})
}

func TestEveryThreadIsFilteredAndYieldsToTheServer(t *testing.T) {
	s := start(t, Config{})
	own, err := unix.Getpriority(unix.PRIO_PROCESS, 0)
	testkit.OK(t, err)
	threads, err := os.ReadDir(fmt.Sprintf("/proc/%d/task", s.PID()))
	testkit.OK(t, err)
	for _, thread := range threads {
		status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/task/%s/status", s.PID(), thread.Name()))
		if !strings.Contains(string(status), "Seccomp:\t2") {
			t.Errorf("thread %s has no filter", thread.Name())
		}
	}
	// Here a lower number is a lower priority, down to 1.
	if its, err := unix.Getpriority(unix.PRIO_PROCESS, s.PID()); err != nil || its >= own && its > 1 {
		t.Errorf("its priority is %d, and the server's %d: %v", its, own, err)
	}
}
