package hint

import (
	"testing"

	. "github.com/onsi/gomega"
)

func TestCommandsCanBePasted(t *testing.T) {
	commands := Commands{Namespace: "fleet", Connection: []string{"--context", "my mgmt"}}
	NewWithT(t).Expect(commands.Drydock("force", "shop/db-0", "it's $(this)", "")).To(
		Equal(`kubectl drydock force shop/db-0 'it'\''s $(this)' '' -n fleet --context 'my mgmt'`))
}
