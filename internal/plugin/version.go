package plugin

import (
	"runtime"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/version"

	"github.com/capi-drydock/drydock/internal/kube"
	"github.com/capi-drydock/drydock/internal/plugin/view"
)

func newVersion(s *session) *cobra.Command {
	cmd := &cobra.Command{
		Use:               "version",
		Short:             "Print the plugin's version",
		Args:              cobra.NoArgs,
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: func(*cobra.Command, []string) error {
			s.running = true
			info := version.Info{GitVersion: kube.VersionString(), GoVersion: runtime.Version(), Platform: runtime.GOOS + "/" + runtime.GOARCH}
			if s.format != "" {
				return s.out.Encode(s.format, struct {
					ClientVersion version.Info `json:"clientVersion"`
				}{info})
			}
			s.out.Linef(view.Normal, "Client Version: %s", info.GitVersion)
			return nil
		},
	}
	cmd.Flags().Bool("client", false, "As for kubectl version; no server is asked either way")
	s.addOutputFlag(cmd)
	return cmd
}
