package release_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	. "github.com/onsi/gomega"
	"golang.org/x/mod/modfile"
	"golang.org/x/mod/zip"

	"github.com/capi-drydock/drydock/test/release"
)

// go install <program>@<version> works from the module's zip file, and refuses some directives.
func TestProgramsInstallFromAURL(t *testing.T) {
	g := NewWithT(t)
	module, err := modfile.Parse("go.mod", read(g, root, "go.mod"), nil)
	g.Expect(err).NotTo(HaveOccurred())
	g.Expect(module.Replace).To(BeEmpty())
	g.Expect(module.Exclude).To(BeEmpty())

	dir, err := filepath.Abs(root)
	g.Expect(err).NotTo(HaveOccurred())
	// Its error would count what has been built into the work tree against the size limit.
	files, _ := zip.CheckDir(dir)
	built := func(f zip.FileError) bool {
		top, _, _ := strings.Cut(strings.TrimPrefix(f.Path, dir+string(os.PathSeparator)), string(os.PathSeparator))
		return slices.Contains([]string{"bin", "dist", "_artifacts"}, top)
	}
	g.Expect(slices.DeleteFunc(files.Invalid, built)).To(BeEmpty())

	const sources = `{{if and .Module .Module.Main}}{{range .GoFiles}}{{$.Dir}}/{{.}}{{"\n"}}{{end}}{{range .EmbedFiles}}{{$.Dir}}/{{.}}{{"\n"}}{{end}}{{end}}`
	needed, err := release.Output(exec.CommandContext(t.Context(), "go", "list", "-C", dir, "-deps", "-f", sources, "./cmd/drydock", "./cmd/kubectl-drydock"))
	g.Expect(err).NotTo(HaveOccurred())
	g.Expect(needed).To(ContainSubstring("cmd/drydock/main.go"))
	ignore := strings.Fields(string(read(g, root, ".dockerignore")))
	for file := range strings.Lines(needed) {
		if file = strings.TrimSpace(file); file == "" {
			continue
		}
		g.Expect(files.Valid).To(ContainElement(file))
		g.Expect(slices.ContainsFunc(ignore, func(line string) bool {
			return strings.HasPrefix("!"+strings.TrimPrefix(file, dir+"/"), line+"/")
		})).To(BeTrue(), ".dockerignore keeps %s from the Dockerfile", file)
	}
}
