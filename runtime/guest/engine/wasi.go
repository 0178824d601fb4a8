package engine

import (
	"encoding/binary"
	"time"

	"github.com/hookwell/hookwell/domain"
)

// WASI preview 1, with no files or sockets. wazero's own keeps state in each instance that a
// reset would miss, and its sleep can neither be interrupted nor woken by a reply.

const (
	errnoSuccess      = 0
	errnoBadFile      = 8
	errnoInvalid      = 28
	errnoNotSupported = 52
)

const (
	fdStdin = iota
	fdStdout
	fdStderr
	// fdReplies polls as readable when the reply to a host call has arrived, which lets a language's own
	// scheduler wait for replies and timers together.
	fdReplies
)

const (
	clockRealtime = 0
	lastClock     = 3
	programName   = "export"
	maxVectors    = 1024
)

type wasiFunc func(in *Instance, args []uint64) (errno uint64)

func wasiImports() []Import {
	const module = "wasi_snapshot_preview1"
	imports := []Import{{Module: module, Name: "proc_exit", Params: types("i"), Call: procExit}}
	add := func(name, params string, f wasiFunc) {
		imports = append(imports, Import{module, name, types(params), types("i"),
			func(in *Instance, stack []uint64) { stack[0] = f(in, stack) }})
	}
	always := func(errno uint64) wasiFunc { return func(*Instance, []uint64) uint64 { return errno } }

	arguments := func(*Instance) []string { return []string{programName} }
	add("args_sizes_get", "ii", listSizes(arguments))
	add("args_get", "ii", listGet(arguments))
	add("environ_sizes_get", "ii", listSizes((*Instance).Environ))
	add("environ_get", "ii", listGet((*Instance).Environ))
	add("clock_res_get", "ii", clockResGet)
	add("clock_time_get", "iIi", clockTimeGet)
	add("random_get", "ii", randomGet)
	add("fd_read", "iiii", fdRead)
	add("fd_write", "iiii", fdWrite)
	add("fd_fdstat_get", "ii", fdStat(24, 0))
	add("fd_filestat_get", "ii", fdStat(64, 16))
	add("fd_close", "i", always(errnoSuccess))
	add("fd_fdstat_set_flags", "ii", always(errnoSuccess))
	add("poll_oneoff", "iiii", pollOneoff)
	add("sched_yield", "", always(errnoSuccess))
	add("proc_raise", "i", always(errnoNotSupported))
	for name, params := range map[string]string{
		"fd_advise": "iIIi", "fd_allocate": "iII", "fd_datasync": "i", "fd_fdstat_set_rights": "iII",
		"fd_filestat_set_size": "iI", "fd_filestat_set_times": "iIIi", "fd_pread": "iiiIi", "fd_prestat_get": "ii",
		"fd_prestat_dir_name": "iii", "fd_pwrite": "iiiIi", "fd_readdir": "iiiIi", "fd_renumber": "ii",
		"fd_seek": "iIii", "fd_sync": "i", "fd_tell": "ii", "path_create_directory": "iii",
		"path_filestat_get": "iiiii", "path_filestat_set_times": "iiiiIIi", "path_link": "iiiiiii",
		"path_open": "iiiiiIIii", "path_readlink": "iiiiii", "path_remove_directory": "iii", "path_rename": "iiiiii",
		"path_symlink": "iiiii", "path_unlink_file": "iii", "sock_accept": "iii", "sock_recv": "iiiiii",
		"sock_send": "iiiii", "sock_shutdown": "ii",
	} {
		add(name, params, always(errnoBadFile))
	}
	return imports
}

// view is Bytes for the arguments of a host function.
func (in *Instance) view(pointer, length uint64) []byte {
	return in.Bytes(uint32(pointer), uint32(length))
}

func (in *Instance) put32(pointer uint64, value int) {
	binary.LittleEndian.PutUint32(in.view(pointer, 4), uint32(value))
}

func procExit(in *Instance, stack []uint64) {
	if code := int32(stack[0]); code != 0 {
		in.run.abort(faultf(domain.FailureExit, "the guest exited with code %d", code))
	}
	in.run.abort(errExited)
}

func listSizes(list func(*Instance) []string) wasiFunc {
	return func(in *Instance, args []uint64) uint64 {
		size := 0
		for _, item := range list(in) {
			size += len(item) + 1
		}
		in.put32(args[0], len(list(in)))
		in.put32(args[1], size)
		return errnoSuccess
	}
}

// listGet writes an array of pointers, and the C strings that they point to.
func listGet(list func(*Instance) []string) wasiFunc {
	return func(in *Instance, args []uint64) uint64 {
		at := args[1]
		for i, item := range list(in) {
			in.put32(args[0]+uint64(4*i), int(at))
			at += uint64(copy(in.view(at, uint64(len(item)+1)), item+"\x00"))
		}
		return errnoSuccess
	}
}

func clockResGet(in *Instance, args []uint64) uint64 {
	if args[0] > lastClock {
		return errnoInvalid
	}
	binary.LittleEndian.PutUint64(in.view(args[1], 8), uint64(time.Microsecond))
	return errnoSuccess
}

func clockTimeGet(in *Instance, args []uint64) uint64 {
	if args[0] > lastClock {
		return errnoInvalid
	}
	reading := int64(in.Monotonic())
	if args[0] == clockRealtime {
		reading += in.run.world.realtimeOffset()
	}
	binary.LittleEndian.PutUint64(in.view(args[2], 8), uint64(reading))
	return errnoSuccess
}

// realtimeOffset turns a reading of the monotonic clock into Unix nanoseconds.
func (w *world) realtimeOffset() int64 { return w.origin.UnixNano - int64(w.base) }

func randomGet(in *Instance, args []uint64) uint64 {
	in.Random(in.view(args[0], args[1]))
	return errnoSuccess
}

// transfer calls move with each buffer of a read or a write, and stores how much it moved in all.
func transfer(in *Instance, args []uint64, move func(buffer []byte) int) uint64 {
	if args[2] > maxVectors {
		return errnoInvalid
	}
	total := 0
	for vectors := in.view(args[1], args[2]*8); len(vectors) > 0; vectors = vectors[8:] {
		total += move(in.Bytes(binary.LittleEndian.Uint32(vectors), binary.LittleEndian.Uint32(vectors[4:])))
	}
	in.put32(args[3], total)
	return errnoSuccess
}

func fdRead(in *Instance, args []uint64) uint64 {
	if args[0] != fdStdin {
		return errnoBadFile
	}
	return transfer(in, args, func(buffer []byte) int {
		n := copy(buffer, in.run.stdin)
		in.run.stdin = in.run.stdin[n:]
		return n
	})
}

func fdWrite(in *Instance, args []uint64) uint64 {
	if args[0] != fdStdout && args[0] != fdStderr {
		return errnoBadFile
	}
	return transfer(in, args, func(buffer []byte) int {
		if args[0] == fdStdout && in.run.stdoutResult {
			in.appendResult(buffer)
		} else {
			in.Log(buffer)
		}
		return len(buffer)
	})
}

// fdStat fills in an fdstat or a filestat, given its size and where it has the type of the file.
func fdStat(size uint64, typeAt int) wasiFunc {
	const characterDevice, nonBlocking, readAndWrite = 2, 4, 1<<1 | 1<<6
	return func(in *Instance, args []uint64) uint64 {
		if args[0] > fdReplies {
			return errnoBadFile
		}
		stat := in.view(args[1], size)
		clear(stat)
		stat[typeAt] = characterDevice
		if typeAt == 0 {
			stat[8] = readAndWrite
			if args[0] == fdReplies {
				stat[2] = nonBlocking
			}
		}
		return errnoSuccess
	}
}
