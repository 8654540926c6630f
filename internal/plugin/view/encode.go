package view

import (
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"unicode"
	"unicode/utf16"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	utiljson "k8s.io/apimachinery/pkg/util/json"
	"k8s.io/cli-runtime/pkg/genericclioptions"
	"k8s.io/cli-runtime/pkg/printers"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"github.com/capi-drydock/drydock/internal/text"
)

// Format is a value of --output. The empty one is text for people.
type Format string

// The Formats for programs.
const (
	JSON Format = "json"
	YAML Format = "yaml"
	Name Format = "name"
)

// Formats are the values of --output, for help and completion.
var Formats = []string{"wide", string(JSON), string(YAML), string(Name), "jsonpath=", "go-template="}

// ParseFormat reads a Format, and checks its template if it has one.
func ParseFormat(text string) (Format, error) {
	if format := Format(strings.ToLower(text)); format == JSON || format == YAML || format == Name {
		return format, nil
	}
	_, err := templatePrinter(Format(text))
	if genericclioptions.IsNoCompatiblePrinterError(err) {
		err = fmt.Errorf("must be one of %s", strings.Join(Formats, ", "))
	}
	return Format(text), err
}

func templatePrinter(format Format) (printers.ResourcePrinter, error) {
	return genericclioptions.NewKubeTemplatePrintFlags().ToPrinter(string(format))
}

// Names are objects as KIND/NAME.
type Names []string

// Names returns them.
func (n Names) Names() Names { return n }

func (t *Terminal) names(value any) error {
	var names Names
	switch v := value.(type) {
	case interface{ Names() Names }:
		names = v.Names()
	case client.Object:
		names = Names{strings.ToLower(printers.GetObjectGroupKind(v).String()) + "/" + v.GetName()}
	default:
		return errors.New("this command has no names to print; use -o json")
	}
	for _, name := range names {
		t.Linef(Normal, "%s", name)
	}
	return t.err
}

// template writes what kubectl would, but for control characters other than tabs and ends of lines.
func (t *Terminal) template(format Format, document []byte) error {
	printer, err := templatePrinter(format)
	if err != nil {
		return err
	}
	// Only as Unstructured do whole numbers stay whole, and only as Unknown can the document be an array.
	var object runtime.Object = &runtime.Unknown{Raw: document}
	if fields := (map[string]any{}); utiljson.Unmarshal(document, &fields) == nil {
		object = &unstructured.Unstructured{Object: fields}
	}
	var printed, safe strings.Builder
	if err := printer.PrintObj(object, &printed); err != nil {
		return err
	}
	for _, r := range printed.String() {
		if r != '\t' && unprintable(r) {
			safe.WriteString(text.Plain(string(r)))
		} else {
			safe.WriteRune(r)
		}
	}
	t.write(safe.String())
	return t.err
}

// Encode writes a value for a program to read. Every string keeps its value, and is still safe to look at:
// both encoders would leave some control characters raw.
func (t *Terminal) Encode(format Format, value any) error {
	if format == Name {
		return t.names(value)
	}
	encoded, err := json.MarshalIndent(value, "", "    ")
	if err != nil {
		return err
	}
	if format != JSON && format != YAML {
		return t.template(format, encoded)
	}
	document := escape(format, string(encoded)) + "\n"
	if format == YAML {
		block, err := yaml.JSONToYAML([]byte(document))
		if err != nil {
			return err
		}
		// Escapes mean something only in double quotes. The JSON has those, and is YAML too.
		if !strings.ContainsFunc(string(block), unprintable) {
			document = string(block)
		}
	}
	t.write(document)
	return t.err
}

func unprintable(r rune) bool { return r != '\n' && !unicode.IsGraphic(r) }

// escape spells out the unprintable characters of JSON, all of which are inside strings.
func escape(format Format, document string) string {
	var out strings.Builder
	for _, r := range document {
		switch {
		case !unprintable(r):
			out.WriteRune(r)
		case format == YAML:
			fmt.Fprintf(&out, `\U%08x`, r)
		default:
			for _, unit := range utf16.AppendRune(nil, r) {
				fmt.Fprintf(&out, `\u%04x`, unit)
			}
		}
	}
	return out.String()
}
