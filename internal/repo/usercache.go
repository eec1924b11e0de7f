package repo

// code lays out what had to be asked of Git, so that the next command need not ask again.
func (u *userRepo) code(c *codec) {
	for _, text := range []*string{
		&u.top, &u.prefix, &u.gitDir, &u.commonDir, &u.innerGitDir, (*string)(&u.format),
		&u.settings.AutoCRLF, &u.settings.Excludes, &u.settings.GlobalAttributes, &u.settings.InfoAttributes,
	} {
		c.text(text)
	}
	for _, flag := range []*bool{&u.reftable, &u.trustsMode, &u.settings.CRLF, &u.settings.IgnoreCase} {
		c.flag(flag)
	}
	codeList(c, &u.watched, c.entry)
	codeList(c, &u.index, func(e *indexEntry) { e.code(c) })
	u.note.code(c)
}

// keyed lays out a cache that counts only for the same program and key.
func (r *Repo) keyed(key string, fields func(*codec)) func(*codec) {
	return func(c *codec) {
		want := r.cacheKey() + key
		found := want
		if c.text(&found); found == want {
			fields(c)
		}
	}
}

// cachedUser returns the project's state as an earlier command read it, or nil if that may have changed.
func (r *Repo) cachedUser() *userRepo {
	u := &userRepo{}
	if loadCache(r.path("user.cache"), r.keyed("", u.code)); u.format == "" || !outsideUnchanged(u.watched) {
		return nil
	}
	return u
}

func (r *Repo) cacheUser(u *userRepo) {
	if !u.borrowsRules { // Those could be any file of the user's, and are copied nowhere.
		_ = saveCache(r.path("user.cache"), r.keyed("", u.code))
	}
}
