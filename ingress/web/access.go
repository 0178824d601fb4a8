package web

import (
	"cmp"

	"github.com/hookwell/hookwell/domain"
	"github.com/hookwell/hookwell/ingress/control"
)

func tokensPage(r *request) error {
	list, err := r.Control.Tokens.List(r.ctx, r.caller, control.None{})
	if err != nil {
		return err
	}
	return r.show("tokens", list.Tokens)
}

func createToken(r *request) error {
	info, err := r.Control.Tokens.Create(r.ctx, r.caller, control.NewToken{Name: r.field("name"), Kind: domain.TokenKind(r.field("kind"))})
	return r.finish(err, tokensPath, flash{Subject: cmp.Or(info.Name, info.ID), Credential: info.Token, Kind: info.Kind})
}

func revokeToken(r *request) error {
	_, err := r.Control.Tokens.Revoke(r.ctx, r.caller, control.TokenRef{ID: r.field("id")})
	return r.finish(err, tokensPath, notice("Revoked the token."))
}

func usersPage(r *request) error {
	list, err := r.Control.Users.List(r.ctx, r.caller, control.None{})
	if err != nil {
		return err
	}
	return r.show("users", pageOf(r, list.Users))
}

func (r *request) user() control.UserRef { return control.UserRef{Name: r.field("name")} }

func (r *request) showSetupLink(user control.UserInfo, err error) error {
	return r.finish(err, r.back(usersPath), flash{Subject: user.Name, Credential: user.SetupURL})
}

func addUser(r *request) error {
	return r.showSetupLink(r.Control.Users.Add(r.ctx, r.caller, r.user()))
}

func inviteUser(r *request) error {
	return r.showSetupLink(r.Control.Logins.Invite(r.ctx, r.caller, r.user()))
}

func setQuota(r *request) error {
	quota := control.NewQuota{Name: r.field("name")}
	if typed := r.field("size"); typed != "" {
		var err error
		if quota.Bytes, err = domain.ParseSize(typed); err != nil {
			return r.finish(err, r.back(usersPath), flash{})
		}
	}
	user, err := r.Control.Users.SetQuota(r.ctx, r.caller, quota)
	return r.finish(err, r.back(usersPath), notice("The quota of %s is now %s.", user.Name, diskSize(user.Disk.Quota)))
}

func removeUser(r *request) error {
	_, err := r.Control.Users.Remove(r.ctx, r.caller, control.UserRemoval{Name: r.user().Name, Force: r.field("force") != ""})
	return r.finish(err, r.back(usersPath), notice("Removed %s.", r.field("name")))
}

func diskSize(bytes int64) string { return size(int(bytes)) }
