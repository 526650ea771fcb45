package cli

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/spf13/cobra"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubectl-trio/kubectl-trio/pkg/client"
	"github.com/kubectl-trio/kubectl-trio/pkg/diagnosis"
)

type outcome struct {
	Code           Code
	Stdout, Stderr string
}

// execute runs "kubectl demo do ARGS" with the command that define sets up.
func execute(ctx context.Context, define func(*App, *cobra.Command), args ...string) outcome {
	var stdout, stderr bytes.Buffer
	app := NewApp("demo", strings.NewReader("y\n"), &stdout, &stderr)
	root := app.Root("Demo", "")
	cmd := &cobra.Command{Use: "do"}
	define(app, cmd)
	root.AddCommand(cmd)
	code := app.Execute(ctx, root, args)
	return outcome{code, stdout.String(), stderr.String()}
}

func returning(err func(context.Context) error) func(*App, *cobra.Command) {
	return func(_ *App, cmd *cobra.Command) {
		AddTimeout(cmd, time.Hour)
		cmd.RunE = func(cmd *cobra.Command, _ []string) error { return err(cmd.Context()) }
	}
}

func expect(t *testing.T, want, got outcome) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

func waitForEver(ctx context.Context) error {
	<-ctx.Done()
	return Unfinished(fmt.Errorf("waiting for x: %w", ctx.Err()), "x still runs", diagnosis.Kubectl("", "demo", "wait", "x"))
}

func TestErrorsBecomeExitCodes(t *testing.T) {
	for name, test := range map[string]struct {
		err  error
		args string
		want outcome
	}{
		"success":         {nil, "do", outcome{}},
		"plain error":     {errors.New("no\n\x1b[2Jgood"), "do", outcome{Failed, "", "error: no \\x1b[2Jgood\n"}},
		"verdict":         {Exit(Unhealthy), "do", outcome{Code: Unhealthy}},
		"wrapped verdict": {fmt.Errorf("x: %w", Exitf(NoVerdict, "unsure")), "do", outcome{NoVerdict, "", "error: x: unsure\n"}},
		"unknown flag":    {nil, "do --nope", outcome{Usage, "", "error: unknown flag: --nope (see 'kubectl demo do --help')\n"}},
		"unknown command": {nil, "dp", outcome{Usage, "", "error: unknown command \"dp\"; did you mean \"do\"? (see 'kubectl demo --help')\n"}},
		"unknown in group": {nil, "completion bogus", outcome{Usage, "",
			"error: unknown command \"bogus\" (see 'kubectl demo completion --help')\n"}},
		"bare number": {nil, "do --timeout 30", outcome{Usage, "",
			"error: invalid argument \"30\" for \"--timeout\" flag: duration \"30\" has no unit: write 30s, 30m or 30h (see 'kubectl demo do --help')\n"}},
	} {
		t.Run(name, func(t *testing.T) {
			expect(t, test.want, execute(t.Context(), returning(func(context.Context) error { return test.err }), strings.Fields(test.args)...))
		})
	}
}

func TestTimeoutSaysHowToPickUpOnTheSameCluster(t *testing.T) {
	expect(t, outcome{TimedOut, "", "error: timed out after 1ms: waiting for x\nx still runs\nnext: kubectl demo wait x --context 'a b'\n"},
		execute(t.Context(), returning(waitForEver), "do", "--timeout=1ms", "--context", "a b"))
}

func TestInterruptionIsNoTimeout(t *testing.T) {
	ctx, interrupt := context.WithCancelCause(t.Context())
	interrupt(errInterrupted)
	expect(t, outcome{Interrupted, "", "error: interrupted: waiting for x\nx still runs\nnext: kubectl demo wait x\n"},
		execute(ctx, returning(waitForEver), "do"))
}

func TestFailingStdout(t *testing.T) {
	for failure, want := range map[error]outcome{
		syscall.EPIPE:  {Code: closedPipe},
		syscall.ENOSPC: {Failed, "", "error: cannot write the result: no space left on device\n"},
	} {
		var stderr bytes.Buffer
		app := NewApp("demo", nil, writerFunc(func([]byte) (int, error) { return 0, failure }), &stderr)
		root := app.Root("Demo", "")
		root.AddCommand(&cobra.Command{Use: "do", RunE: func(cmd *cobra.Command, _ []string) error {
			_, _ = io.WriteString(app.Out, "lost")
			<-cmd.Context().Done()
			return nil
		}})
		code := app.Execute(t.Context(), root, []string{"do"})
		expect(t, want, outcome{code, "", stderr.String()})
	}
}

func TestWorst(t *testing.T) {
	order := []Code{Failed, Unhealthy, TimedOut, NoVerdict, OK}
	for i, worse := range order {
		for _, better := range order[i:] {
			if Worst(better, worse) != worse || Worst(worse, better) != worse {
				t.Errorf("%d does not win over %d", worse, better)
			}
		}
	}
}

func TestConfirmNeedsATerminalOrYes(t *testing.T) {
	define := func(app *App, cmd *cobra.Command) {
		var yes bool
		AddYes(cmd, &yes)
		cmd.RunE = func(cmd *cobra.Command, _ []string) error { return app.Confirm(cmd.Context(), yes, "Delete?") }
	}
	expect(t, outcome{}, execute(t.Context(), define, "do", "--yes"))
	expect(t, outcome{Failed, "", "error: nothing was changed: there is no terminal to ask on; pass --yes to go ahead\n"},
		execute(t.Context(), define, "do"))
}

func TestProgressInAPipeIsOneLinePerChange(t *testing.T) {
	expect(t, outcome{OK, "", "1/2 ready\n2/2 ready\n"}, execute(t.Context(), func(app *App, cmd *cobra.Command) {
		cmd.RunE = func(*cobra.Command, []string) error {
			progress := app.Progress()
			for _, ready := range []int{1, 1, 2} {
				progress.Update(ready, 2, fmt.Sprintf("%d/2 ready", ready))
			}
			return nil
		}
	}, "do"))
}

func TestRetarget(t *testing.T) {
	app := NewApp("demo", nil, io.Discard, io.Discard)
	*app.flags.Context = "prod"
	for want, command := range map[string]diagnosis.Command{
		"kubectl logs x -n a --context prod  # why":                        diagnosis.Kubectl("a", "logs", "x").Noting("why"),
		"kubectl exec x --context prod -- sh":                              diagnosis.Kubectl("", "exec", "x", "--", "sh"),
		"kubectl logs 'a | b' --context prod":                              diagnosis.Kubectl("", "logs", "a | b"),
		"kubectl get x --context prod | kubectl apply -f - --context prod": diagnosis.Kubectl("", "get", "x").Into(diagnosis.Kubectl("", "apply", "-f", "-")),
	} {
		if got := app.Retarget(command); got != want {
			t.Errorf("Retarget(%q) = %q, want %q", command, got, want)
		}
	}
}

func TestRetargetKeepsTheUser(t *testing.T) {
	app := NewApp("demo", nil, io.Discard, io.Discard)
	*app.flags.Impersonate, *app.flags.ImpersonateGroup = "ci", []string{"dev", "ml"}
	if got, want := app.Retarget(diagnosis.Kubectl("", "get", "x")), "kubectl get x --as ci --as-group dev --as-group ml"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

type fruit struct {
	metav1.TypeMeta `json:",inline"`
	Metadata        client.Ref `json:"metadata"`
	Note            string     `json:"note"`
}

func newFruit(name, note string) fruit {
	return fruit{client.TypeMeta("Fruit"), client.Ref{Name: name}, note}
}

var fruitView = View[fruit]{
	Empty: "No fruit found.",
	Columns: []Column[fruit]{
		{Header: "NAME", Value: func(f fruit) string { return f.Metadata.Name }},
		{Header: "P99-NOTE", MaxWidth: 12, Value: func(f fruit) string { return f.Note }},
		{Header: "KIND", Wide: true, Value: func(f fruit) string { return f.Kind }},
	},
}

func printing(items ...fruit) func(*App, *cobra.Command) {
	return func(app *App, cmd *cobra.Command) {
		output := app.AddOutput(cmd)
		cmd.RunE = func(_ *cobra.Command, names []string) error { return fruitView.Print(output, names, items) }
	}
}

func TestFormats(t *testing.T) {
	two := printing(newFruit("apple", "a\x1b[31m\nlong note"), newFruit("fig", ""))
	for args, want := range map[string]string{
		"":                                       "NAME    P99-NOTE\napple   a\\x1b[31m...\nfig     <none>\n",
		"--no-headers -o wide":                   "apple   a\\x1b[31m long note   Fruit\nfig     <none>                Fruit\n",
		"-o name":                                "fruit/apple\nfruit/fig\n",
		"-o jsonpath={.kind}:{.items[*].kind}":   "List:Fruit Fruit",
		"-o custom-columns=N:.metadata.name":     "N\napple\nfig\n",
		"-o custom-columns=N:.kind --no-headers": "Fruit\nFruit\n",
	} {
		expect(t, outcome{Stdout: want}, execute(t.Context(), two, strings.Fields("do "+args)...))
	}
	expect(t, outcome{Stdout: "2"}, execute(t.Context(), two, "do", "-o", "go-template={{len .items}}"))
	expect(t, outcome{Stdout: "apiVersion: kubectl-trio.io/v1\nkind: Fruit\nmetadata:\n  name: fig\nnote: ripe\n"},
		execute(t.Context(), printing(newFruit("fig", "ripe")), "do", "fig", "-oyaml"))
	expect(t, outcome{Stderr: "No fruit found.\n"}, execute(t.Context(), printing(), "do"))
	expect(t, outcome{Stdout: "{\n    \"apiVersion\": \"v1\",\n    \"kind\": \"List\",\n    \"metadata\": {},\n    \"items\": []\n}\n"},
		execute(t.Context(), printing(), "do", "-ojson"))
	for _, format := range []string{"xml", "jsonpath={", "custom-columns=x"} {
		if got := execute(t.Context(), two, "do", "-o", format); got.Code != Usage || got.Stdout != "" {
			t.Errorf("-o %s: %+v, want wrong usage", format, got)
		}
	}
}

func TestWideCharactersKeepColumnsInLine(t *testing.T) {
	expect(t, outcome{Stdout: "NAME    P99-NOTE\n梨      wide\napple   red\n"},
		execute(t.Context(), printing(newFruit("梨", "wide"), newFruit("apple", "red")), "do"))
}

func TestYAMLEscapesAControlCharacter(t *testing.T) {
	expect(t, outcome{Stdout: "apiVersion: kubectl-trio.io/v1\nkind: Fruit\nmetadata:\n  name: \"true\"\nnote: \"it\\x80\\x99s \\uFFFE\"\n"},
		execute(t.Context(), printing(newFruit("true", "it\u0080\u0099s \ufffe")), "do", "true", "-oyaml"))
}

func TestAnExitCodeThatIsPassedOnSaysNothing(t *testing.T) {
	expect(t, outcome{Code: Usage}, execute(t.Context(), returning(func(context.Context) error { return Exit(Usage) }), "do"))
}

func TestStreamPrintsOnlyChanges(t *testing.T) {
	expect(t, outcome{Stdout: "NAME    P99-NOTE\napple   green\nfig     green\nfig     ripe\n"}, execute(t.Context(), func(app *App, cmd *cobra.Command) {
		output := app.AddOutput(cmd)
		cmd.RunE = func(*cobra.Command, []string) error {
			stream := fruitView.Stream(output, func(f fruit) client.Ref { return f.Metadata })
			return errors.Join(
				stream.Update([]fruit{newFruit("apple", "green"), newFruit("fig", "green")}),
				stream.Update([]fruit{newFruit("apple", "green"), newFruit("fig", "ripe")}))
		}
	}, "do"))
}

func TestOnlyAChunkSizeThatWasSetIsPassedOn(t *testing.T) {
	for args, want := range map[string]int64{"do": 0, "do --chunk-size=500": 500, "do --chunk-size=0": -1} {
		var app *App
		expect(t, outcome{}, execute(t.Context(), func(a *App, cmd *cobra.Command) {
			app = a
			cmd.RunE = func(*cobra.Command, []string) error { return nil }
		}, strings.Fields(args)...))
		if got := app.clientOptions.ChunkSize; got != want {
			t.Errorf("%s: got %d, want %d", args, got, want)
		}
	}
}
