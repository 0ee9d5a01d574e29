#!/bin/sh
# A Git remote helper that reads mirror::OWNER/NAME from $GHA_MIRROR. Allowing
# Git's file transport instead would let a submodule name any local repository.
name=${2%/}
name=${name%.git}
case $name in
*[!A-Za-z0-9._/-]*) repository= ;;
*) repository=$(cd "$GHA_MIRROR" && find -L . -maxdepth 2 -ipath "./$name.git" | head -n 1) ;;
esac
if [ -z "$repository" ]; then
	printf 'the mirror %s has no %s.git\n' "$GHA_MIRROR" "$name" >&2
	exit 1
fi

read -r _ # capabilities
printf 'connect\n\n'
read -r _ # connect git-upload-pack
printf '\n'
unset GIT_DIR
exec git -c safe.directory='*' -c uploadpack.allowAnySHA1InWant=true -c uploadpack.allowFilter=true \
	upload-pack "$GHA_MIRROR/$repository"
