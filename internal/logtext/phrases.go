package logtext

import (
	"regexp"
	"strings"
	"unicode"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/kubectl-trio/kubectl-trio/internal/errtext"
)

var (
	// exception matches the first line of one in Python, Java, JavaScript, .NET and their like.
	exception = regexp.MustCompile(`^(?:Uncaught )?[\w.$\\]*(?:Error|Exception|Throwable)(?: ?[\[(][\w-]+[\])])?(?::|$)`)
	// rubyException is "app.rb:3:in 'run': message (Class)".
	rubyException = regexp.MustCompile("^\\S+:\\d+:in [`'].*?': (.+)")
	// nativeFrame is a numbered frame of V8 or Rust.
	nativeFrame = regexp.MustCompile(`^\d+: +0x[0-9a-f]+\b`)
	// call is a frame of Go's stack traces, which is not indented.
	call = regexp.MustCompile(`^[\w./*()\[\]{}@%-]+\.[\w*()\[\].{}-]+(?:\(.*\))?$|^panic\(`)
)

// crashes start a line after which a process does not go on.
var crashes = []string{
	"panic: ", "fatal error: ", "FATAL ERROR: ", "Fatal error", "Fatal Python error: ", "PHP Fatal error: ",
	"PHP Parse error: ", `Exception in thread "main" `, "Unhandled exception. ", "Unhandled Exception: ",
	"terminate called ", "** (", "SIGSEGV: ", "SIGILL: ", "SIGABRT: ", "SIGBUS: ", "Error occurred during initialization of ",
	"Terminating due to java.lang.", "Segmentation fault", "Illegal instruction", "Bus error",
}

var frames = []string{
	"at ", "from /", `File "`, "goroutine ", "created by ", "[signal ", "Node.js v", "note: run with", "note: Some details",
	"stack backtrace:", "Stack trace:", "Stack backtrace:", "Traceback (most recent", "frame #", "Exception raised from ",
	"Require stack:", "Extension modules:", "Current thread 0x", "Thread 0x", "runtime stack:", "--- End of ", "...",
	"During handling of the above", "The above exception was", "│", "╭", "╰", "> ", "+ ", "node:", "- /",
}

// frame reports whether a line belongs to a stack trace or is decoration.
func frame(line string) bool {
	switch {
	case strings.HasPrefix(line, "/"): // a shell starts its errors with a path too
		return !strings.Contains(line, ": ")
	case hasPrefix(line, frames...), !strings.ContainsFunc(line, unicode.IsLetter):
		return true
	case len(line) > 1 && line[0] == '#' && unicode.IsDigit(rune(line[1])), nativeFrame.MatchString(line):
		return true
	}
	name, _, _ := strings.Cut(line, "(")
	return !strings.Contains(name, " ") && call.MatchString(line) && !exception.MatchString(line)
}

// relays are the words of a launcher or framework which only passes on that something failed.
var relays = []string{
	"ChildFailedError", "CalledProcessError", "see root cause above", "Root Cause (first observed", "failed to boot",
	"HaltServer", "Exception in worker process", "refer to logs", "check the logs", "see the logs", "see logs",
	"complete log of this run", "log files were not written", "ELIFECYCLE", "Lifecycle script", "make: ***",
	"entered FATAL state", "app crashed", "Primary job", "Engine core initialization failed", "WorkerProc ",
	"Engine process failed to start", "EngineDeadError", "Error starting ApplicationContext", "Kernel pid terminated",
	"not a problem with npm", "Process 0 terminated", "ShardCannotStart", "failed to load all models",
}

// exitReports mark a line that passes a failure on, unless it goes on to say what was wrong.
var exitReports = []string{
	"exit code", "exitcode", "exit status", "exited with", "return code", "non-zero status",
	"npm ERR!", "npm error", "Application run failed", "cancelling refresh attempt", "Hosting failed to start",
	"fatal exception", "child process",
}

func relay(line string) bool {
	if errtext.Mentions(line, relays...) || strings.HasSuffix(line, " FAILED") && strings.Count(line, " ") == 1 {
		return true
	}
	return errtext.Mentions(line, exitReports...) && !errtext.NamesFault(line) && !childOutput.MatchString(line)
}

// childOutput is what a program quotes of a child after its exit: "exit status 3: no table nat".
var childOutput = regexp.MustCompile(`(?:status|code|failed):? -?\d*[:,;] \S+ \S+ \S|failed: \S+Exception`)

// consequences are errors that usually follow from another, in this process or in a peer.
var consequences = []string{
	"closed by peer", "reset by peer", "closed by remote peer", "remote process exited", "ncclRemoteError",
	"communicator was aborted", "collective operation timeout", "NCCL operations have failed or timed out",
	"detected by watchdog", "taking the entire process down", "TCPStore", "DistNetworkError", "RendezvousConnectionError",
	"SignalException", "broken pipe", "BrokenPipeError", "KeyboardInterrupt", "CancelledError", "SystemExit", "context canceled",
	"Event loop is closed", "use of closed network connection", "Server closed", "after stop sequence was engaged",
	"Fatal Python error: Aborted", "without an active exception",
}

// shutdownWords mark what a process writes while it stops, which says nothing of why it does.
var shutdownWords = []string{
	"stopping", "stopped", "shutting down", "shut down", "shutdown", "closing", "closed", "exiting", "terminat",
	"cleanup", "cleaning", "finished", "destroy", "releas", "flush", "drain", "graceful", "disconnect", "bye", "killing",
	"unregister", "deregister", "npm notice", "wandb:", "sentry is", "leaked ", "info Visit",
	"NCCL INFO",
}

var advice = []string{
	"For debugging consider", "CUDA kernel errors might", "Compile with ", "For further information", "Search for ",
	"(Background on this error", "Is the server running", "See ", "Please ", "Run ", "Try ", "HINT", "Did you ",
	"Exception ignored", "Original Traceback",
}

// pointers send the reader elsewhere.
var pointers = []string{"learn more", "for more ", "more information", "for details"}

func wordSet(words string) sets.Set[string] { return sets.New(strings.Fields(words)...) }

var (
	complaintWords = wordSet(`error fatal exception failed failure fails cannot can't couldn't unable denied refused
		invalid missing panic panicked killed aborted aborting crashed unreachable bad wrong corrupt corrupted
		unsupported incompatible exceeded forbidden unauthorized expired mismatch insufficient`)
	// generalWords can make up a whole line that says nothing: "Application startup failed. Exiting."
	generalWords = wordSet(`a an the to of in on with during while due was has is be and for this now here
		found configuration config error errors err fatal exception runtimeerror illegalstateexception java lang
		failed failure failures fail unable cannot could not unexpected unhandled uncaught occurred encountered caught
		application app server service process program worker master main container command script job task
		enginecore start starting startup run running boot init initialize initialization launch
		exit exiting exited abort aborting aborted shutting down stopping terminating quitting giving up
		code status reason pid core dumped py sh`)
)

var nothingWrong = strings.NewReplacer("no error", "", "without error", "", " 0 failed", "", "failed=0", "",
	"failed: 0", "", "error=nil", "", "error=<nil>", "", "error=null", "", "error: none", "", "error rate", "")

// complains reports whether a line that has no level speaks of a failure.
func complains(line string) bool {
	line = nothingWrong.Replace(strings.ToLower(line))
	if strings.Contains(line, ` http/1.1" `) || strings.Contains(line, "warning: ") {
		return false
	}
	for word := range strings.FieldsSeq(line) {
		if complaintWords.Has(strings.Trim(word, `.,:;!()[]"'*`)) {
			return true
		}
	}
	return errtext.Mentions(line, "could not ", "not found", "no such ", "not permitted", "not set", "is required",
		"must be ", "not defined", "unknown flag", "unknown option", "unknown command", "unrecognized ", "timed out",
		"read-only file", "no space left", "out of memory", "already in use", "unbound variable", "does not exist")
}

// general reports whether a line says no more than that something failed.
func general(line string) bool {
	for word := range strings.FieldsFuncSeq(strings.ToLower(line), func(r rune) bool { return !unicode.IsLetter(r) }) {
		if len(word) > 2 && !generalWords.Has(word) {
			return false
		}
	}
	return true
}
