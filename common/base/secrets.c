#include <ctype.h>
#include <strings.h>

#include <pi/base/escape.h>
#include <pi/base/number.h>
#include <pi/base/secrets.h>

static bool is_name_byte(char c)
{
	return isalnum((unsigned char)c) || c == '_' || c == '-' || c == '.';
}

static bool is_among(struct str word, const char *list, bool as_ending)
{
	for (struct str rest = str_from(list), each; (each = str_word(&rest)).len;)
		if ((as_ending ? word.len >= each.len : word.len == each.len) &&
		    !strncasecmp(str_end(word) - each.len, each.ptr, each.len))
			return true;
	return false;
}

/* Takes the next run of letters: a part of API_KEY, --api-key or apiKey. */
static struct str take_part(struct str *name)
{
	struct str part;

	while (name->len && !isalpha((unsigned char)name->ptr[0]))
		*name = str_skip(*name, 1);
	for (part = (struct str){ name->ptr, 0 };
	     part.len < name->len && isalpha((unsigned char)part.ptr[part.len]); part.len++)
		if (part.len && islower((unsigned char)part.ptr[part.len - 1]) &&
		    isupper((unsigned char)part.ptr[part.len]))
			break;
	*name = str_skip(*name, part.len);
	return part;
}

bool is_secret_name(struct str name)
{
	bool is_secret = false, names_a_place = false;

	if (str_is(name, "PWD"))
		return false;
	for (struct str part; (part = take_part(&name)).len;) {
		is_secret |=
			is_among(
				part,
				"password passwd passphrase secret secrets token credential credentials "
				"apikey accesskey secretkey privatekey requirepass sshpass dbpass "
				"masterauth storepass keypass passin passout",
				true) ||
			is_among(part, "key pass pwd pw auth authorization cookie", false);
		names_a_place = is_among(part, "file path dir sock socket stdin", false);
	}
	return is_secret && !names_a_place;
}

/* Tokens that announce themselves. */
static bool is_secret_word(struct str word)
{
	static const char *const prefixes[] = { "AKIA",	  "ASIA", "AIza",     "eyJ",
						"ghp_",	  "gho_", "ghs_",     "github_pat_",
						"glpat-", "sk-",  "sk_live_", "xoxb-",
						"xoxp-" };

	for (size_t i = 0; i < ARRAY_SIZE(prefixes) && word.len >= 20; i++)
		if (str_starts(word, prefixes[i]))
			return true;
	return false;
}

/* How much of @text comes before a NUL or any of @stops. */
static size_t span(struct str text, const char *stops)
{
	size_t len = 0;

	while (len < text.len && text.ptr[len] && !strchr(stops, text.ptr[len]))
		len++;
	return len;
}

/* Programs that take a secret after a flag of one letter, which means other things elsewhere. */
static const struct client {
	const char *names;	/* with blanks between; one that ends in "*" is a prefix */
	const char *subcommand; /* that must come first, or NULL */
	const char *letters;
	enum { EITHER, ATTACHED, APART } form; /* as in -pSECRET, or as in -p SECRET */
	bool is_wrapper;		       /* after the secret comes another command */
} clients[] = {
	{ .names = "mysql* mariadb* 7z 7za 7zr 7zz rar unrar", .letters = "p", .form = ATTACHED },
	{ .names = "redis-cli redis-benchmark valkey-cli valkey-benchmark keydb-cli",
	  .letters = "a" },
	{ .names = "sshpass", .letters = "p", .is_wrapper = true },
	{ .names =
		  "mongo mongosh mongodump mongorestore mongoexport mongoimport mongostat mongotop "
		  "mongofiles cqlsh cypher-shell rabbitmqadmin beeline useradd usermod rdesktop",
	  .letters = "p" },
	{ .names = "docker podman nerdctl buildah skopeo helm oc az cf",
	  .subcommand = "login",
	  .letters = "p" },
	{ .names = "ldapsearch ldapadd ldapmodify ldapdelete ldapwhoami ldapcompare ldapmodrdn",
	  .letters = "w" },
	{ .names = "ldappasswd", .letters = "was" },
	{ .names = "sqlcmd bcp isql tsql mosquitto_pub mosquitto_sub ipmitool zip unzip",
	  .letters = "P" },
	{ .names =
		  "snmpget snmpgetnext snmpset snmpwalk snmpbulkget snmpbulkwalk snmptable snmptrap",
	  .letters = "cAX" },
	{ .names = "ssh-keygen", .letters = "NP" },
	{ .names = "openssl", .letters = "kK", .form = APART },
};

static bool is_named(const struct client *client, struct str word)
{
	for (struct str rest = str_from(client->names), name; (name = str_word(&rest)).len;)
		if (str_strip_suffix(&name, "*") && word.len > name.len
			    ? !memcmp(word.ptr, name.ptr, name.len)
			    : str_equal(word, name))
			return true;
	return false;
}

struct redaction {
	struct buf *out;
	struct str rest;
	uint32_t named, active; /* a bit for each client: seen, and seen with its subcommand */
};

static void keep(struct redaction *text, size_t len)
{
	buf_add(text->out, (struct str){ text->rest.ptr, len });
	text->rest = str_skip(text->rest, len);
}

static void mask(struct redaction *text, size_t len)
{
	if (len)
		buf_add(text->out, STR(SECRET_MASK));
	text->rest = str_skip(text->rest, len);
}

/* In a script, a title or a query, a value ends sooner than its argument does. */
static void mask_value(struct redaction *text, bool fills_argument)
{
	char quote[] = { (char)(text->rest.len ? text->rest.ptr[0] : 0), 0 };

	if (fills_argument) {
		mask(text, span(text->rest, ""));
	} else if (quote[0] == '"' || quote[0] == '\'') {
		keep(text, 1);
		mask(text, span(text->rest, quote));
	} else {
		mask(text, span(text->rest, " \t\n&;"));
	}
}

/* The password of "user:password", in as much of the text as @len. */
static void mask_after_user(struct redaction *text, const char *separators, size_t len)
{
	size_t user = span(text->rest, separators);

	if (user >= len)
		return;
	keep(text, user + 1);
	mask(text, len - user - 1);
}

/* After "://". A password may hold "/" and "@", but a host's port is followed by its path. */
static void redact_url(struct redaction *text, struct str scheme)
{
	const char *at = memrchr(text->rest.ptr, '@', span(text->rest, " \t\n"));
	struct str before_slash = { text->rest.ptr, span(text->rest, "/ \t\n") };
	uint64_t port;

	/* On the web, a user with no password is a token. */
	if (str_starts(scheme, "http") && str_has(before_slash, '@') &&
	    !str_has(before_slash, ':')) {
		mask(text, span(before_slash, "@"));
		return;
	}
	str_cut(&before_slash, ':');
	if (at && before_slash.len && !parse_uint(before_slash, &port))
		mask_after_user(text, ":", at - text->rest.ptr);
}

static void redact_after(struct redaction *text, struct str word, bool starts_argument)
{
	struct str rest = text->rest;
	char next = (char)(rest.len > 1 ? rest.ptr[0] : '.');
	bool is_flag_with_value =
		word.ptr[0] == '-' && (!next || next == ' ') && rest.ptr[1] != '-';

	if (str_starts(rest, "://")) {
		keep(text, 3);
		redact_url(text, word);
	} else if (is_flag_with_value && is_among(word, "-u --user --proxy-user", false)) {
		keep(text, 1);
		if (!is_digit(text->rest.ptr[0])) /* uid:gid; Samba has user%password */
			mask_after_user(text, ":%", span(text->rest, next ? " " : ""));
	} else if (!is_secret_name(word)) {
		return;
	} else if (next == '=' || is_flag_with_value) {
		keep(text, 1);
		mask_value(text, next == '=' ? starts_argument : !next);
	} else if (str_starts(rest, ": ")) {
		keep(text, 2);
		mask(text, span(text->rest, "\"'\n"));
	} else if (str_starts(rest, "\":")) {
		keep(text, str_starts(rest, "\": ") ? 3 : 2);
		mask_value(text, false);
	}
}

static void note_client(struct redaction *text, struct str word)
{
	for (size_t i = 0; i < ARRAY_SIZE(clients) && word.len && word.ptr[0] != '-'; i++) {
		uint32_t bit = 1U << i;

		if (is_named(&clients[i], word))
			*(clients[i].subcommand ? &text->named : &text->active) |= bit;
		else if (text->named & bit && str_is(word, clients[i].subcommand))
			text->active |= bit;
	}
}

/* If @word is a client's flag for a secret, takes it and masks the secret. */
static bool redact_client_flag(struct redaction *text, struct str word, bool starts_argument)
{
	for (size_t i = 0; i < ARRAY_SIZE(clients) && word.len >= 2 && word.ptr[0] == '-'; i++) {
		if (!(text->active & 1U << i) || !strchr(clients[i].letters, word.ptr[1]))
			continue;
		if (clients[i].form == APART && word.len > 2)
			continue;
		keep(text, 2);
		if (clients[i].form != ATTACHED && text->rest.len && !span(text->rest, " ")) {
			starts_argument = !text->rest.ptr[0];
			keep(text, 1);
			while (!starts_argument && str_starts(text->rest, " "))
				keep(text, 1);
		}
		mask_value(text, starts_argument);
		text->active &= ~((uint32_t)clients[i].is_wrapper << i);
		return true;
	}
	return false;
}

void buf_add_redacted(struct buf *out, struct str source)
{
	struct redaction text = { .out = out, .rest = source };

	while (text.rest.len) {
		bool starts_argument = text.rest.ptr == source.ptr || !text.rest.ptr[-1];
		struct str word = { text.rest.ptr, 0 };

		while (word.len < text.rest.len && is_name_byte(word.ptr[word.len]))
			word.len++;
		note_client(&text, word);
		if (!word.len) {
			keep(&text, 1);
		} else if (str_starts(text.rest, "-----BEGIN")) {
			mask_value(&text, true);
		} else if (is_secret_word(word)) {
			mask(&text, word.len);
		} else if (!redact_client_flag(&text, word, starts_argument)) {
			keep(&text, word.len);
			redact_after(&text, word, starts_argument);
		}
	}
}

void redact_arguments_field(struct buf *line, size_t start)
{
	struct buf scratch = { 0 }, arguments = { 0 };

	put_unquoted(&arguments, unescape(str_skip(buf_str(line), start), &scratch), '\0');
	buf_add_char(&arguments, '\0');
	scratch.len = 0;
	buf_add_redacted(&scratch, buf_str(&arguments));
	if (!str_equal(buf_str(&scratch), buf_str(&arguments))) {
		line->len = start;
		put_arguments(line, buf_str(&scratch));
	}
	buf_free(&scratch);
	buf_free(&arguments);
}
