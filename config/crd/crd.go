// Package crd embeds drydock's CustomResourceDefinitions.
package crd

import "embed"

// Bases holds the generated definitions, as bases/<group>_<resource>.yaml.
//
//go:embed bases/*.yaml
var Bases embed.FS
