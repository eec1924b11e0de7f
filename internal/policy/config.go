package policy

import (
	"errors"
	"fmt"
	"path/filepath"
	"strings"

	"github.com/pelletier/go-toml/v2"

	"drydock/internal/fault"
	"drydock/internal/text"
)

// Config is the user's own config.toml. No file of a project adds to it.
type Config struct {
	Model          string   `toml:"model"`
	Retries        int      `toml:"retries"`
	Timeout        Duration `toml:"timeout"`
	MaxCost        float64  `toml:"max_cost"`
	MaxTokens      int64    `toml:"max_tokens"`
	StallTimeout   Duration `toml:"stall_timeout"`
	Launcher       string   `toml:"launcher"`
	EnvironmentsGB float64  `toml:"environments_gb"`
	RememberDays   int      `toml:"remember_days"`
	// OutputDays and OutputMB say when large output leaves the audit log.
	OutputDays int `toml:"output_days"`
	OutputMB   int `toml:"output_mb"`
	// Mounts are shown read-only in the sandboxes of every project.
	Mounts   []string                 `toml:"mounts"`
	Models   map[string]ModelConfig   `toml:"models"`
	Projects map[string]ProjectConfig `toml:"project"`
}

// ModelConfig corrects or supplies the facts of one model. Prices are US
// dollars per million tokens.
type ModelConfig struct {
	Window          int      `toml:"window"`
	MaxOutput       int      `toml:"max_output"`
	InputPrice      *float64 `toml:"input_price"`
	OutputPrice     *float64 `toml:"output_price"`
	CacheReadPrice  *float64 `toml:"cache_read_price"`
	CacheWritePrice *float64 `toml:"cache_write_price"`
}

// ProjectConfig is what the user set for one project folder.
type ProjectConfig struct {
	Grants
	Checks []string `toml:"checks"`
	Setup  *string  `toml:"setup"`
}

// ParseConfig reads a config file; no data gives the defaults.
func ParseConfig(path string, data []byte) (Config, error) {
	config := Config{Retries: DefaultRetries, EnvironmentsGB: DefaultEnvironmentsGB, RememberDays: DefaultRememberDays,
		OutputDays: DefaultOutputDays, OutputMB: DefaultOutputMB}
	source, err := text.Decode(data)
	if err == nil {
		err = toml.NewDecoder(strings.NewReader(source)).DisallowUnknownFields().Decode(&config)
	}
	if err == nil {
		err = config.validate()
	}
	if err != nil {
		return Config{}, fault.Usage("bad_config", "%s: %s", path, describeTOMLError(err)).
			WithFix("Correct the file. docs/configuration.md lists its keys.")
	}
	return config, nil
}

func describeTOMLError(err error) string {
	if unknown, ok := errors.AsType[*toml.StrictMissingError](err); ok {
		line, _ := unknown.Errors[0].Position()
		return fmt.Sprintf("line %d: unknown key %q", line, strings.Join(unknown.Errors[0].Key(), "."))
	}
	if malformed, ok := errors.AsType[*toml.DecodeError](err); ok {
		line, _ := malformed.Position()
		return fmt.Sprintf("line %d: %s", line, strings.TrimPrefix(malformed.Error(), "toml: "))
	}
	return err.Error()
}

func (c Config) validate() error {
	if c.Retries < 0 || c.MaxCost < 0 || c.MaxTokens < 0 || c.EnvironmentsGB < 0 || c.RememberDays < 0 {
		return errors.New("retries, max_cost, max_tokens, environments_gb and remember_days cannot be negative")
	}
	if c.Launcher != "" && c.Launcher != "native" && c.Launcher != "bubblewrap" {
		return fmt.Errorf(`launcher is %q, but must be "native" or "bubblewrap"`, c.Launcher)
	}
	for name, model := range c.Models {
		if (model.InputPrice == nil) != (model.OutputPrice == nil) {
			return fmt.Errorf("model %q needs both input_price and output_price", name)
		}
	}
	for dir := range c.Projects {
		if !filepath.IsAbs(dir) && !strings.HasPrefix(dir, "~/") {
			return fmt.Errorf("project %q must be an absolute path, or start with ~/", dir)
		}
	}
	return nil
}

// Limits are the limits that the config sets.
func (c Config) Limits() Limits {
	return Limits{Retries: c.Retries, Timeout: c.Timeout, MaxCost: c.MaxCost, MaxTokens: c.MaxTokens}
}
