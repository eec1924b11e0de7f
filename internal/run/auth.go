package run

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	"drydock/internal/event"
	"drydock/internal/fault"
	"drydock/internal/keystore"
	"drydock/internal/model"
)

// Login describes a stored key.
type Login struct {
	keystore.Login
	// File is set for a key that is not in the keyring.
	File string `json:"file,omitempty"`
	// SetAsideBy is the variable that keeps the key from being used, if one does.
	SetAsideBy string `json:"set_aside_by,omitempty"`
}

func (m *Manager) keys() keystore.Store { return keystore.Store{Dir: m.home.State} }

// Logins lists the stored keys. It does not touch the keyring.
func (m *Manager) Logins() ([]Login, error) {
	stored, err := m.keys().List()
	logins := []Login{}
	for _, login := range stored {
		logins = append(logins, m.describeLogin(login))
	}
	return logins, err
}

func (m *Manager) describeLogin(stored keystore.Login) Login {
	login := Login{Login: stored}
	if p, err := providerNamed(stored.Provider); err == nil {
		login.SetAsideBy = p.setsAside(stored, m.Getenv)
	}
	if stored.Place == keystore.InFile {
		login.File = m.keys().File()
	}
	return login
}

// PlanLogin says where a key would be kept and sent, so that the user knows
// before typing it. With no endpoint, it is the one that a run would use now.
func (m *Manager) PlanLogin(ctx context.Context, name, endpoint string, useKeyring bool) (Login, error) {
	p, err := providerNamed(name)
	if err != nil {
		return Login{}, err
	}
	if _, err := m.keys().List(); err != nil {
		return Login{}, err
	}
	variable, address := firstSet(m.Getenv, p.urlVariables)
	if endpoint != "" || address == "" {
		variable = "--endpoint"
	}
	login := keystore.Login{Provider: p.name, Place: keystore.InFile}
	if login.Endpoint, err = p.endpoint(cmp.Or(endpoint, address)); err != nil {
		return Login{}, fault.Usage("bad_endpoint", "%s must give the address of %s: http or https, with no login, query or fragment", variable, p.name).
			WithFix("As in: drydock auth login %s --endpoint https://HOST/PATH", p.name)
	}
	if useKeyring {
		login.Place = keystore.BestPlace(ctx)
	}
	return m.describeLogin(login), nil
}

// LogIn stores a key as planned, once that is on record.
func (m *Manager) LogIn(ctx context.Context, login Login, key string) (Login, error) {
	if key == "" || strings.ContainsFunc(key, func(r rune) bool { return r <= ' ' || r > '~' }) {
		return Login{}, fault.Usage("wrong_key", "that is no key: a key is one word of printable ASCII").
			WithFix("Copy the key again. Nothing was stored.")
	}
	addKey(m.newMasker(), login.Provider+"-key", key)
	if err := m.note(event.KeyStored{Provider: login.Provider, Endpoint: login.Endpoint}); err != nil {
		return Login{}, err
	}
	login.Stored = time.Now().UTC().Truncate(time.Second)
	return login, m.keys().Put(ctx, login.Login, key)
}

// LogOut removes a provider's key, and reports whether there was one.
func (m *Manager) LogOut(ctx context.Context, name string) (bool, error) {
	p, err := providerNamed(name)
	if err != nil {
		return false, err
	}
	logins, err := m.keys().List()
	if err != nil || !slices.ContainsFunc(logins, func(l keystore.Login) bool { return l.Provider == p.name }) {
		return false, err
	}
	if err := m.note(event.KeyRemoved{Provider: p.name}); err != nil {
		return false, err
	}
	return true, m.keys().Remove(ctx, p.name)
}

// resolveModel finds a model, and its key in the environment or else the store.
func (m *Manager) resolveModel(ctx context.Context, name string) (model.Target, error) {
	overrides := modelOverrides(m.config)
	logins, err := m.keys().List()
	// An exported key chooses the default provider, and outlives a damaged store.
	if name == "" || err != nil {
		if exported, _ := model.Resolve(name, m.Getenv, overrides); exported.Key != "" {
			return exported, nil
		}
	}
	if err != nil {
		return model.Target{}, err
	}
	offered := m.offerLogins(logins)
	target, err := model.Resolve(name, func(variable string) string { return cmp.Or(offered[variable], m.Getenv(variable)) }, overrides)
	if fault.Is(err, "no_key") {
		return target, m.explainNoKey(fault.Explain(err), logins)
	}
	if err != nil || target.Key != keyStandIn {
		return target, err
	}
	target.KeyVariable = "the stored login (drydock auth login " + target.Provider + ")"
	target.Key, err = m.keys().Key(ctx, target.Provider, endpointOf(target))
	return target, err
}

// offerLogins gives the variables that the usable logins stand for. The keys
// are stand-ins, so that only the chosen one is fetched.
func (m *Manager) offerLogins(logins []keystore.Login) map[string]string {
	offered := map[string]string{}
	for _, login := range logins {
		p, err := providerNamed(login.Provider)
		if err != nil || p.setsAside(login, m.Getenv) != "" {
			continue
		}
		offered[p.keyVariables[0]] = keyStandIn
		if public, _ := p.endpoint(""); login.Endpoint != public {
			offered[p.urlVariables[0]] = login.Endpoint
		}
	}
	return offered
}

func (m *Manager) explainNoKey(noKey fault.Error, logins []keystore.Login) error {
	fix := "Store a key with: drydock auth login PROVIDER"
	for _, login := range logins {
		if variable := m.describeLogin(login).SetAsideBy; variable != "" {
			fix += "\nThe stored key of " + login.Provider + " is for " + login.Endpoint + " only, and is set aside by " + variable + "."
		}
	}
	return noKey.WithFix("%s\n%s", noKey.Fix, fix)
}
