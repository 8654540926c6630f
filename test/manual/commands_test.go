package manual_test

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/google/shlex"
	. "github.com/onsi/gomega"
	"k8s.io/cli-runtime/pkg/genericiooptions"

	"github.com/capi-drydock/drydock/internal/plugin"
)

// pluginCommand ends at a pipe, a redirection or the end of a line that is not continued.
var pluginCommand = regexp.MustCompile(`kubectl drydock [a-z](?:\\\n|[^\n|>])*`)

// parse has the plugin read a command and its flags. With --help it then reaches for no cluster.
func parse(t *testing.T, command string) error {
	words, err := shlex.Split(strings.ReplaceAll(command, "\\\n", ""))
	if err != nil {
		return err
	}
	streams, _, out, errOut := genericiooptions.NewTestIOStreams()
	if plugin.Run(t.Context(), slices.Insert(words, 3, "--help")[1:], streams) != 0 {
		return errors.New(errOut.String())
	}
	if !strings.Contains(out.String(), "Usage:\n  kubectl drydock "+words[2]+" ") {
		return fmt.Errorf("unknown command %s", words[2])
	}
	return nil
}

func TestThePluginKnowsEveryCommandAndFlag(t *testing.T) {
	g := NewWithT(t)
	g.Expect(parse(t, "kubectl drydock drian a")).To(MatchError(ContainSubstring("unknown command")))
	g.Expect(parse(t, "kubectl drydock drain a \\\n --tiemout 1m")).To(MatchError(ContainSubstring("unknown flag")))

	var commands int
	for name, page := range readPages(g, checkout) {
		code := page.Spans
		for _, block := range page.Blocks {
			code = append(code, block.Text)
		}
		for _, command := range pluginCommand.FindAllString(strings.Join(code, "\n"), -1) {
			g.Expect(parse(t, command)).To(Succeed(), "%s: %s", name, command)
			commands++
		}
	}
	g.Expect(commands).NotTo(BeZero())
}
