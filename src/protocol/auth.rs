//! Managing who may do what: the users and policies of 5.3 and later, and the accounts that came before.
//!
//! A subject is written `User:name`, and a resource `Topic:name`, `Group:name` or `Cluster:name`.
//!
//! ```
//! use rocketmq_wire::frame::Format;
//! use rocketmq_wire::protocol::auth::{CreateUser, CreateUserHeader, UserInfo};
//! use rocketmq_wire::protocol::{Call, Secret};
//!
//! let header = CreateUserHeader::new("alice");
//! let mut user = UserInfo::new("alice");
//! user.password = Some(Secret::new("hunter2"));
//! let frame = Call::<CreateUser>::with_body(&header, &user).to_frame(&Format::default())?;
//! assert!(!format!("{user:?} {frame:?}").contains("hunter2"));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

use super::prelude::*;

requests! {
    /// Adds a user.
    CreateUser = AUTH_CREATE_USER: (CreateUserHeader<'a>, UserInfo) -> ((), ());
    /// Changes what the body has of a user.
    UpdateUser = AUTH_UPDATE_USER: (UpdateUserHeader<'a>, UserInfo) -> ((), ());
    /// Removes a user, and the user's policies.
    DeleteUser = AUTH_DELETE_USER: (DeleteUserHeader<'a>, ()) -> ((), ());
    /// Asks for a user. An unknown one gets no body.
    GetUser = AUTH_GET_USER: (GetUserHeader<'a>, ()) -> ((), Option<UserInfo>), read_only;
    /// Asks for users. If there are none, there is no body.
    ListUsers = AUTH_LIST_USER: (ListUsersHeader<'a>, ()) -> ((), Option<Vec<UserInfo>>), read_only;
    /// Gives a subject policies.
    CreateAcl = AUTH_CREATE_ACL: (CreateAclHeader<'a>, AclInfo) -> ((), ());
    /// Adds to a subject's policies. An entry replaces that for the same resource.
    UpdateAcl = AUTH_UPDATE_ACL: (UpdateAclHeader<'a>, AclInfo) -> ((), ());
    /// Removes a subject's policies, or one entry.
    DeleteAcl = AUTH_DELETE_ACL: (DeleteAclHeader<'a>, ()) -> ((), ());
    /// Asks for a subject's policies. If there are none, there is no body.
    GetAcl = AUTH_GET_ACL: (GetAclHeader<'a>, ()) -> ((), Option<AclInfo>), read_only;
    /// Asks for the policies of many subjects. If there are none, there is no body.
    ListAcls = AUTH_LIST_ACL: (ListAclsHeader<'a>, ()) -> ((), Option<Vec<AclInfo>>), read_only;
    /// Creates or changes an account in a broker's ACL file. Retired.
    PutAccount = UPDATE_AND_CREATE_ACL_CONFIG: (PutAccountHeader<'a>, ()) -> ((), ());
    /// Removes an account from a broker's ACL file. Retired.
    DeleteAccount = DELETE_ACL_CONFIG: (DeleteAccountHeader<'a>, ()) -> ((), ());
    /// Asks for the versions of a broker's ACL files. Retired.
    GetAccountsVersion = GET_BROKER_CLUSTER_ACL_INFO:
        ((), ()) -> (GetAccountsVersionReplyHeader<'a>, ()), read_only;
    /// Sets the addresses from which nobody need sign. Retired.
    SetTrustedAddresses = UPDATE_GLOBAL_WHITE_ADDRS_CONFIG: (SetTrustedAddressesHeader<'a>, ()) -> ((), ());
    /// Asks for all accounts and trusted addresses. The body is JSON, with the secret keys. Retired.
    GetAccounts = GET_BROKER_CLUSTER_ACL_CONFIG: ((), ()) -> (GetAccountsReplyHeader, Secret), read_only;
}

headers! {
    /// The fields of [`CreateUser`].
    #[doc(alias = "CreateUserRequestHeader")]
    CreateUserHeader<'a>, new(username: Str<'a>) {
        /// Whom to add. It overrides the name in the body.
        username: Option<Str<'a>> = "username";
    }

    /// The fields of [`UpdateUser`].
    #[doc(alias = "UpdateUserRequestHeader")]
    UpdateUserHeader<'a>, new(username: Str<'a>) {
        /// Whom to change. It overrides the name in the body.
        username: Option<Str<'a>> = "username";
    }

    /// The fields of [`DeleteUser`].
    #[doc(alias = "DeleteUserRequestHeader")]
    DeleteUserHeader<'a>, new(username: Str<'a>) {
        /// Whom to remove.
        username: Option<Str<'a>> = "username";
    }

    /// The fields of [`GetUser`].
    #[doc(alias = "GetUserRequestHeader")]
    GetUserHeader<'a>, new(username: Str<'a>) {
        /// Whom to look up.
        username: Option<Str<'a>> = "username";
    }

    /// The fields of [`ListUsers`].
    #[doc(alias = "ListUsersRequestHeader")]
    ListUsersHeader<'a> {
        /// Text that their names must contain.
        filter: Option<Str<'a>> = "filter";
    }

    /// The fields of [`CreateAcl`].
    #[doc(alias = "CreateAclRequestHeader")]
    CreateAclHeader<'a>, new(subject: Str<'a>) {
        /// Whose policies, such as `User:alice`.
        subject: Option<Str<'a>> = "subject";
    }

    /// The fields of [`UpdateAcl`].
    #[doc(alias = "UpdateAclRequestHeader")]
    UpdateAclHeader<'a>, new(subject: Str<'a>) {
        /// Whose policies, such as `User:alice`.
        subject: Option<Str<'a>> = "subject";
    }

    /// The fields of [`DeleteAcl`].
    #[doc(alias = "DeleteAclRequestHeader")]
    DeleteAclHeader<'a>, new(subject: Str<'a>) {
        /// Whose policies, such as `User:alice`.
        subject: Option<Str<'a>> = "subject";
        /// The policy that has the entry: `Custom` or `Default`.
        policy_type: Option<Str<'a>> = "policyType";
        /// The entry's resource, or none for all entries.
        resource: Option<Str<'a>> = "resource";
    }

    /// The fields of [`GetAcl`].
    #[doc(alias = "GetAclRequestHeader")]
    GetAclHeader<'a>, new(subject: Str<'a>) {
        /// Whose policies, such as `User:alice`.
        subject: Option<Str<'a>> = "subject";
    }

    /// The fields of [`ListAcls`].
    #[doc(alias = "ListAclsRequestHeader")]
    ListAclsHeader<'a> {
        /// Text that the subjects must contain.
        subject_filter: Option<Str<'a>> = "subjectFilter";
        /// Text that the resources must contain.
        resource_filter: Option<Str<'a>> = "resourceFilter";
    }

    /// The fields of [`PutAccount`].
    #[doc(alias = "CreateAccessConfigRequestHeader")]
    PutAccountHeader<'a>, new(access_key: Str<'a>) {
        /// The account's name.
        access_key: Str<'a> = "accessKey";
        /// The key that it signs with.
        secret_key: Option<Secret> = "secretKey";
        /// A pattern of addresses from which it need not sign.
        trusted_addresses: Option<Str<'a>> = "whiteRemoteAddress";
        /// Whether it may manage the broker.
        admin: bool = "admin" or(false);
        /// What it may do with other topics: `DENY`, `PUB`, `SUB` or `PUB|SUB`.
        default_topic_perm: Option<Str<'a>> = "defaultTopicPerm";
        /// The same for other groups.
        default_group_perm: Option<Str<'a>> = "defaultGroupPerm";
        /// What it may do with single topics, such as `a=PUB,b=DENY`.
        topic_perms: Option<Str<'a>> = "topicPerms";
        /// The same for single groups.
        group_perms: Option<Str<'a>> = "groupPerms";
    }

    /// The fields of [`DeleteAccount`].
    #[doc(alias = "DeleteAccessConfigRequestHeader")]
    DeleteAccountHeader<'a>, new(access_key: Str<'a>) {
        /// The account's name.
        access_key: Str<'a> = "accessKey";
    }

    /// The answer to [`GetAccountsVersion`].
    #[doc(alias = "GetBrokerAclConfigResponseHeader")]
    GetAccountsVersionReplyHeader<'a>, new(
        cluster: Str<'a>, broker_name: Str<'a>, address: Str<'a>, version: VersionText<'a>
    ) {
        /// The version of the default file.
        version: VersionText<'a> = "version";
        /// The version of each file by its path, as JSON.
        file_versions: Option<Str<'a>> = "allAclFileVersion";
        /// The name that a master and its slaves share.
        broker_name: Str<'a> = "brokerName";
        /// Where clients reach the broker, as `host:port`.
        address: Str<'a> = "brokerAddr";
        /// The cluster that the brokers belong to: their `brokerClusterName`.
        cluster: Str<'a> = "clusterName";
    }

    /// The fields of [`SetTrustedAddresses`].
    #[doc(alias = "UpdateGlobalWhiteAddrsConfigRequestHeader")]
    SetTrustedAddressesHeader<'a>, new(addresses: Str<'a>) {
        /// Their patterns, with commas between.
        addresses: Str<'a> = "globalWhiteAddrs";
        /// The ACL file to change, or none for the default one.
        path: Option<Str<'a>> = "aclFileFullPath";
    }

    /// The answer to [`GetAccounts`].
    #[doc(alias = "GetBrokerClusterAclConfigResponseHeader")]
    GetAccountsReplyHeader {
        /// Java declares it, but brokers leave it out and use the body.
        accounts: Option<Secret> = "plainAccessConfigs";
    }
}

bodies! {
    /// A user. In an update, what is absent stays as it is.
    #[derive(Eq)]
    UserInfo, new(username: Text) {
        /// The key that the user signs with.
        password: Option<Secret> = "password";
        /// Whether the user may sign in.
        status: Option<UserStatus> = "userStatus";
        /// Whether policies apply to the user.
        kind: Option<UserKind> = "userType";
        /// The name, which is the access key in a signature.
        username: Text = "username";
    }

    /// What one subject may do.
    #[derive(Eq)]
    AclInfo, new(subject: Text) {
        /// The subject's rules, grouped by when they count.
        policies: Vec<Policy> = "policies";
        /// Whose policies, such as `User:alice`.
        subject: Text = "subject";
    }

    /// A list of rules.
    #[doc(alias = "PolicyInfo")]
    #[derive(Eq)]
    Policy {
        /// One rule for each resource.
        entries: Vec<PolicyEntry> = "entries";
        /// When they count.
        policy_type: Option<PolicyType> = "policyType";
    }

    /// A rule about one resource.
    #[doc(alias = "PolicyEntryInfo")]
    #[derive(Eq)]
    PolicyEntry, new(resource: Text, decision: Decision) {
        /// What it covers, such as `Pub`, `Sub` or `All`.
        actions: Vec<Text> = "actions";
        /// Whether it allows those actions or refuses them.
        decision: Decision = "decision";
        /// The resource. A final `*` matches any rest of a name.
        resource: Text = "resource";
        /// The addresses and CIDR blocks that it holds for. None means all.
        source_addresses: Vec<Text> = "sourceIps";
    }
}

enums! {
    /// Whether a user may sign in.
    UserStatus [text] {
        /// The user's signatures are accepted.
        Enabled = "enable",
        /// The user's requests are refused, though the user and the policies are kept.
        Disabled = "disable",
    }

    /// Whether policies apply to a user.
    #[doc(alias = "UserType")]
    UserKind [text] {
        /// The user may do anything.
        Administrator = "Super",
        /// The user may do what the policies allow.
        Ordinary = "Normal",
    }

    /// When the rules of a [`Policy`] count.
    PolicyType [text] {
        /// Before those of the other type.
        Own = "Custom",
        /// Only if no other rule matches.
        Fallback = "Default",
    }

    /// What a [`PolicyEntry`] says of the actions that it covers.
    Decision [text] {
        /// They are allowed.
        Allowed = "Allow",
        /// They are refused.
        Denied = "Deny",
    }
}
