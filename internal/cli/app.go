// Package cli is the command layer that the plugins share: streams, flags,
// printers, progress, prompts and exit codes.
//
// Commands are plain cobra commands with RunE. They use cmd.Context(), which
// ends at --timeout or on a signal, and return errors; Main alone exits.
package cli

import (
	"errors"
	"fmt"
	"io"
	"sync"

	"github.com/spf13/cobra"
	"k8s.io/cli-runtime/pkg/genericclioptions"
	_ "k8s.io/client-go/plugin/pkg/client/auth" // kubeconfigs that use OIDC
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/kubectl-trio/kubectl-trio/internal/text"
	"github.com/kubectl-trio/kubectl-trio/internal/version"
	"github.com/kubectl-trio/kubectl-trio/pkg/client"
	"github.com/kubectl-trio/kubectl-trio/pkg/diagnosis"
)

// App is one run of one plugin.
type App struct {
	// Name is the word after "kubectl".
	Name string
	In   io.Reader
	// Out takes results and Err everything else. Each Write is atomic, and
	// steps around the progress bar.
	Out, Err io.Writer

	console       *console
	flags         *genericclioptions.ConfigFlags
	clientOptions client.Options
	references    map[*cobra.Command]Reference

	connect   sync.Once
	client    *client.Client
	clientErr error
}

// NewApp prepares a run on the given streams.
func NewApp(name string, in io.Reader, out, errOut io.Writer) *App {
	console := newConsole(in, out, errOut)
	return &App{
		Name: name, In: in, Out: console.stdout(), Err: console.stderr(),
		console: console, flags: genericclioptions.NewConfigFlags(true),
	}
}

var errNoKubeconfig = errors.New("no cluster is configured: set KUBECONFIG, pass --kubeconfig, or choose a context with --context")

// Client returns the connection that the flags describe. It sends no request.
func (a *App) Client() (*client.Client, error) {
	a.connect.Do(func() {
		config, err := a.restConfig()
		if err != nil {
			a.clientErr = err
			return
		}
		a.client, a.clientErr = client.New(config, a.clientOptions)
	})
	return a.client, a.clientErr
}

func (a *App) restConfig() (*rest.Config, error) {
	config, err := a.flags.ToRESTConfig()
	switch {
	case clientcmd.IsEmptyConfig(err):
		return nil, errNoKubeconfig
	case err != nil:
		return nil, fmt.Errorf("cannot use the kubeconfig: %w", err)
	case config.Host == clientcmd.ClusterDefaults.Server && !a.serverChosen():
		// client-go would fall back to localhost:8080, which is never what was meant.
		return nil, errNoKubeconfig
	}
	config.UserAgent = "kubectl-" + a.Name + "/" + version.String()
	config.WarningHandler = &serverWarnings{app: a}
	return config, nil
}

func (a *App) serverChosen() bool {
	raw, _ := a.flags.ToRawKubeConfigLoader().RawConfig()
	for _, cluster := range raw.Clusters {
		if cluster.Server == clientcmd.ClusterDefaults.Server {
			return true
		}
	}
	return *a.flags.APIServer != ""
}

// Namespace is -n, else the context's namespace, else "default". It needs no cluster.
func (a *App) Namespace() string {
	if a.NamespaceChosen() {
		return *a.flags.Namespace
	}
	// A broken kubeconfig is reported by Client.
	if namespace, _, err := a.flags.ToRawKubeConfigLoader().Namespace(); err == nil && namespace != "" {
		return namespace
	}
	return "default"
}

// NamespaceChosen reports whether -n was given.
func (a *App) NamespaceChosen() bool { return *a.flags.Namespace != "" }

// NamespaceOf is where a manifest goes: as in kubectl, its own namespace wins
// over the context's, and contradicting -n is an error.
func (a *App) NamespaceOf(manifest client.Manifest) (string, error) {
	own := manifest.Object.GetNamespace()
	if own == "" {
		return a.Namespace(), nil
	}
	if a.NamespaceChosen() && own != a.Namespace() {
		return "", fmt.Errorf("%s: its namespace %q is not the one given with -n (%q); remove one of them",
			manifest.Source, own, a.Namespace())
	}
	return own, nil
}

// Retarget adds this run's --context and the like to a suggested kubectl
// command, so that pasting it reaches the same cluster as the same user.
func (a *App) Retarget(command diagnosis.Command) string {
	var flags []string
	for _, flag := range []struct{ name, value string }{
		{"--kubeconfig", *a.flags.KubeConfig}, {"--context", *a.flags.Context},
		{"--cluster", *a.flags.ClusterName}, {"--server", *a.flags.APIServer}, {"--user", *a.flags.AuthInfoName},
		{"--as", *a.flags.Impersonate},
	} {
		if flag.value != "" {
			flags = append(flags, flag.name, flag.value)
		}
	}
	for _, group := range *a.flags.ImpersonateGroup {
		flags = append(flags, "--as-group", group)
	}
	return command.Line(flags...)
}

// Infof writes one escaped line to stderr.
func (a *App) Infof(format string, args ...any) {
	_, _ = fmt.Fprintln(a.Err, text.Terminal(fmt.Sprintf(format, args...)))
}

// Warnf writes one escaped warning to stderr.
func (a *App) Warnf(format string, args ...any) {
	_, _ = fmt.Fprintln(a.Err, a.ErrColors().Warn("warning:"), text.Terminal(fmt.Sprintf(format, args...)))
}

// serverWarnings prints each of the API server's warnings once.
type serverWarnings struct {
	app  *App
	seen sync.Map
}

func (w *serverWarnings) HandleWarningHeader(code int, _, message string) {
	const miscellaneous = 299
	_, repeated := w.seen.LoadOrStore(message, true)
	if code == miscellaneous && message != "" && !repeated {
		w.app.Warnf("%s", message)
	}
}
