package serve

import (
	"fmt"
	"net/url"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/kubectl-trio/kubectl-trio/internal/cli"
	"github.com/kubectl-trio/kubectl-trio/internal/document"
	"github.com/kubectl-trio/kubectl-trio/pkg/provider"
	"github.com/kubectl-trio/kubectl-trio/pkg/vnode/deploy"
)

// forwardedFlags are the flags of run that create hands on as they are.
var forwardedFlags = []string{"cpu", "memory", "max-pods", "resource", "label", "no-taint"}

// serverFlags are the flags of create that describe the server.
type serverFlags struct {
	run           *runFlags
	image, secret string
	pullSecrets   []string
}

// addServerFlags borrows run's own flags, so that what create accepts is what the pod will.
func (p Program) addServerFlags(cmd *cobra.Command) *serverFlags {
	run := &cobra.Command{}
	f := &serverFlags{run: p.addRunFlags(run)}
	f.run.opts.AsNode = true
	flags := cmd.Flags()
	run.Flags().VisitAll(func(flag *pflag.Flag) {
		// The hidden ones are the providers' settings.
		if flag.Hidden || slices.Contains(append([]string{"provider", "count", "config"}, forwardedFlags...), flag.Name) {
			flags.AddFlag(flag)
		}
	})
	flags.StringVar(&f.image, "image", "", "Container image that has "+p.Binary+" on its PATH")
	flags.StringVar(&f.secret, "secret", "", "Secret in the same namespace with the provider's credentials")
	flags.StringSliceVar(&f.pullSecrets, "image-pull-secret", nil, "Secret for pulling the image; repeatable")
	return f
}

func (f *serverFlags) server(name, namespace string) (server deploy.Server, err error) {
	def, err := f.run.program.findProvider(f.run.provider)
	if err != nil {
		return server, err
	}
	if strings.TrimSpace(f.image) == "" {
		return server, cli.Usagef("--image is required: one that has %s on its PATH", f.run.program.Binary)
	}
	if _, err := f.run.nodeNames(name); err != nil {
		return server, err
	}
	if _, err := f.run.capacity(); err != nil {
		return server, err
	}
	if _, err := f.run.nodeLabels(); err != nil {
		return server, err
	}
	server = deploy.Server{
		Name: name, Count: f.run.count, Namespace: namespace, Provider: def.Name, Image: f.image,
		ImagePullSecrets: f.pullSecrets, CredentialsSecret: f.secret, Binary: f.run.program.Binary,
	}
	for _, name := range forwardedFlags {
		server.Args = append(server.Args, argsOf(f.run.cmd.Flags().Lookup(name))...)
	}
	if server.Settings, err = f.settings(def); err != nil {
		return server, err
	}
	server.Files, err = settingFiles(def, server.Settings)
	return server, err
}

// settingFiles reads the files that the settings name, since the pod cannot.
func settingFiles(def provider.Definition, given provider.Values) (map[string][]byte, error) {
	files := map[string][]byte{}
	for _, s := range def.Settings {
		if s.Type != provider.Path || given[s.Name] == "" {
			continue
		}
		content, err := document.ReadFile(given[s.Name])
		if err != nil {
			return nil, err
		}
		files[s.Name] = content
	}
	return files, nil
}

// settings returns only what the user gave: the pod has its own environment, and applies the defaults itself.
func (f *serverFlags) settings(def provider.Definition) (provider.Values, error) {
	bare := def
	bare.Unavailable, bare.Settings = "", slices.Clone(def.Settings)
	for i := range bare.Settings {
		bare.Settings[i].Env, bare.Settings[i].Default, bare.Settings[i].Required = nil, "", false
	}
	given, err := f.run.settings.resolve(bare)
	if err != nil {
		return nil, err
	}
	for _, s := range def.Settings {
		value, set := given[s.Name]
		address, err := url.Parse(value)
		switch {
		case given.Bool(s.Name) && slices.Contains(f.run.program.RunOnly, settingFlag(def, s)):
			return nil, fmt.Errorf("%s takes more than a kubelet's rights, which are all that the pod gets; use %s run",
				s.Name, f.run.program.Name)
		case set && (s.Secret || err == nil && address.User != nil):
			return nil, fmt.Errorf("%s holds a credential, which a ConfigMap would expose; "+
				"put it in a Secret under the key %s, and pass --secret",
				s.Name, strings.Join(s.Env, " or "))
		}
	}
	if f.secret == "" {
		// Nothing else will supply a required setting.
		_, err = def.Resolve(given, nil)
	}
	return given, err
}
