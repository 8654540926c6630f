package tools

import (
	"context"
	"encoding/json"
	"os"
)

// ModuleDir downloads a Go module, given as path@version, and returns the folder of its source. The checkout's
// go.mod does not learn of it.
func ModuleDir(ctx context.Context, module string) (string, error) {
	out, err := goOutput(ctx, os.TempDir(), "mod", "download", "-json", module)
	if err != nil {
		return "", err
	}
	var downloaded struct{ Dir string }
	err = json.Unmarshal([]byte(out), &downloaded)
	return downloaded.Dir, err
}
