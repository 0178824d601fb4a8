package fleet

// SandboxPID returns the process id of the worker's sandbox.
func (w *Worker) SandboxPID() int { return w.sandbox.PID() }
